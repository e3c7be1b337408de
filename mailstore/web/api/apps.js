// The passwords of mail apps, and the account's recent sign-ins.

import { request } from "./http.js";

/** @typedef {"rest" | "imap" | "pop" | "submission" | "managesieve" | "jmap"} Protocol */

/**
 * @typedef {object} AppPassword
 * @property {string} id
 * @property {string} name
 * @property {"session" | "operator"} made_by
 * @property {string} created_at
 * @property {string | null} last_used_at
 * @property {Protocol | null} last_protocol
 * @property {string | null} last_client
 */

/**
 * @typedef {object} SignIn
 * @property {string} id
 * @property {Protocol} protocol
 * @property {string} client its address in the network
 * @property {"session" | "password" | "app_password" | "token" | "oauth"} method
 * @property {string} name a session's User-Agent, or the name of the app password or token
 * @property {string} signed_in_at
 * @property {boolean} active
 * @property {boolean} current
 */

/** @type {Record<Protocol, string>} */
export const PROTOCOL_NAMES = {
  rest: "Web",
  imap: "IMAP",
  pop: "POP3",
  submission: "SMTP",
  managesieve: "ManageSieve",
  jmap: "JMAP",
};

/** @returns {Promise<{items: AppPassword[]}>} */
export const getAppPasswords = () => request("GET", "/app-passwords");

/** @param {string} name @returns {Promise<{password: string}>} */
export const createAppPassword = (name) => request("POST", "/app-passwords", { body: { name } });

/** @param {string} id */
export const revokeAppPassword = (id) =>
  request("DELETE", `/app-passwords/${encodeURIComponent(id)}`);

/** @returns {Promise<{items: SignIn[]}>} */
export const getSignIns = () => request("GET", "/sign-ins");

/** @param {string} id */
export const endSignIn = (id) => request("DELETE", `/sign-ins/${encodeURIComponent(id)}`);
