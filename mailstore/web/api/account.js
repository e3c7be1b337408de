/** @import { Account, MailServer, Token } from "./types.js" */

import { coalesced } from "../pacing.js";
import { request } from "./http.js";

/** The part of the session's secret that script can overwrite: see `api/cookies.py`. */
const DROPPED_KEY = "mailstore_key=signed-out";
const SESSION_LIFETIME = 30 * 86_400;

/** @param {string} path @param {object} proof @returns {Promise<string>} the session's token */
export async function openSession(path, proof) {
  await finishSignOut(); // now or never, since the new cookies replace the old
  const body = { ...proof, split_cookie: true };
  return (await request("POST", path, { body, anonymous: true })).token;
}

/** Makes the session useless in this browser for good, without the server. */
export function dropKey() {
  const secure = location.protocol === "https:" ? "; Secure" : "";
  // biome-ignore lint/suspicious/noDocumentCookie: the Cookie Store API exists only on https
  document.cookie = `${DROPPED_KEY}; Path=/; Max-Age=${SESSION_LIFETIME}; SameSite=Strict${secure}`;
}

/** Has the server end a session whose key was dropped, if there is one. */
export const finishSignOut = coalesced(async () => {
  if (!document.cookie.split("; ").includes(DROPPED_KEY)) return;
  await request("DELETE", "/sessions/current", { anonymous: true });
});

/** @param {{anonymous?: boolean}} [options] @returns {Promise<Account>} */
export const getAccount = (options) => request("GET", "/account", options);

/**
 * @param {Partial<Pick<Account, "name" | "signature" | "undo_send_seconds">>
 *   & {signatures?: Record<string, string | null>}} body
 * @returns {Promise<Account>}
 */
export const updateAccount = (body) => request("PATCH", "/account", { body });

/** Ends every session, this one too, and their tokens. @param {{old: string, new: string}} body */
export const changePassword = (body) => request("POST", "/account/password", { body });

/** @returns {Promise<{servers: MailServer[], needs_app_password: boolean}>} */
export const getMailApps = () => request("GET", "/mail-apps");

/** @param {Account} account */
export const appleProfileUrl = ({ address, name }) =>
  `/mail.mobileconfig?${new URLSearchParams({ emailaddress: address, name })}`;

/** @returns {Promise<{items: Token[]}>} */
export const getTokens = () => request("GET", "/tokens");

/**
 * @param {Pick<Token, "name" | "scopes" | "expires_at">} body
 * @returns {Promise<{token: string}>}
 */
export const createToken = (body) => request("POST", "/tokens", { body });

/** @param {string} id */
export const revokeToken = (id) => request("DELETE", `/tokens/${encodeURIComponent(id)}`);
