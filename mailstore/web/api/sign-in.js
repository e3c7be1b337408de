// Proving who one is, and what an account can prove it with.

import { request } from "./http.js";

/**
 * How a request names its session. The client's is in its cookies, and the admin page's in a header.
 * @typedef {Pick<import("./http.js").Options, "headers" | "credentials" | "anonymous">} Session
 */

/** @typedef {"password" | "totp" | "recovery_code" | "passkey" | "oidc"} Method */

/**
 * @typedef {object} Factor
 * @property {string} id
 * @property {"totp" | "passkey"} kind
 * @property {string} name
 * @property {string} created_at
 * @property {string | null} last_used_at
 */

/** @typedef {{recovery_codes: string[]}} RecoveryCodes empty if the account keeps those it has */

/** @typedef {{kind: "invitation" | "reset", address: string}} Link */

/** @type {Session} */
const NOBODY = { anonymous: true, credentials: "omit" };

/** @param {string} path @param {Session} session @param {object} [body] */
const post = (path, session, body) => request("POST", path, { ...session, body });

/**
 * @param {Session} session
 * @returns {Promise<{address: string, has_password: boolean, must_enrol: boolean}>}
 */
export const getSession = (session) => request("GET", "/sessions/current", session);

/** @param {Session} session */
export const closeSession = (session) => request("DELETE", "/sessions/current", session);

/** @param {Session} session @param {{password: string} | {code: string}} proof */
export const confirmSession = (session, proof) =>
  post("/sessions/current/confirmation", session, proof);

/** @param {{address?: string, password?: string}} firstStep empty if the passkey stands alone */
export const getSignInChallenge = (firstStep) =>
  post("/sessions/passkey/options", NOBODY, firstStep);

/** @param {Session} session */
export const getConfirmationChallenge = (session) =>
  post("/sessions/current/passkey/options", session);

/** @param {Session} session @param {object} credential */
export const confirmByPasskey = (session, credential) =>
  post("/sessions/current/passkey", session, { credential });

/** @returns {Promise<{required: boolean, recovery_codes_left: number, items: Factor[]}>} */
export const getFactors = () => request("GET", "/factors");

/** @param {string} id */
export const removeFactor = (id) => request("DELETE", `/factors/${encodeURIComponent(id)}`);

/** @param {Session} session @returns {Promise<{secret: string, uri: string, qr_code: string}>} */
export const beginTotp = (session) => post("/factors/totp", session);

/** @param {Session} session @param {string} code @returns {Promise<RecoveryCodes>} */
export const activateTotp = (session, code) => post("/factors/totp/activation", session, { code });

/** @param {Session} session */
export const getPasskeyChallenge = (session) => post("/factors/passkeys/options", session);

/**
 * @param {Session} session
 * @param {{credential: object, name: string}} body
 * @returns {Promise<RecoveryCodes>}
 */
export const registerPasskey = (session, body) => post("/factors/passkeys", session, body);

/** @returns {Promise<RecoveryCodes>} */
export const renewRecoveryCodes = () => post("/factors/recovery-codes", {});

/** @param {string} secret @returns {Promise<Link>} */
export const checkLink = (secret) => post("/links/check", NOBODY, { secret });

/** @param {string} secret @param {string} password */
export const redeemLink = (secret, password) => post("/links/use", NOBODY, { secret, password });

/** @param {string} address @returns {Promise<{available: boolean}>} */
export const findProvider = (address) =>
  request("GET", "/sessions/sso", { ...NOBODY, query: { address } });

/** @param {string} address */
export const startSingleSignOn = (address) => post("/sessions/sso/start", NOBODY, { address });

/** @param {Session} session */
export const startProviderConfirmation = (session) => post("/sessions/current/sso/start", session);

/** @param {Session} session @param {object} proof */
export const confirmByProvider = (session, proof) => post("/sessions/current/sso", session, proof);
