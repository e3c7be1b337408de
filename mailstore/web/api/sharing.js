/** @import { Account } from "./types.js" */

import { request } from "./http.js";

/** @typedef {"read" | "organise" | "send"} Rights */
/** @typedef {{id: string, address: string, name: string, rights: Rights}} Share */

/**
 * @typedef {object} Mailbox
 * @property {string} id
 * @property {string} address
 * @property {string} name
 * @property {Rights | "owner"} rights
 * @property {number | null} unread in its inbox, or null if it cannot be read just now
 */

/** @param {string} delegate */
const path = (delegate) => `/shares/${encodeURIComponent(delegate)}`;

/** One's own comes first. @returns {Promise<Mailbox[]>} */
export const getMailboxes = async () => (await request("GET", "/mailboxes")).mailboxes;

/** @param {string} mailbox @returns {Promise<Account>} */
export const getSharedAccount = (mailbox) => request("GET", "/account", { query: { mailbox } });

/** @returns {Promise<Share[]>} */
export const getShares = async () => (await request("GET", "/shares")).shares;

/** @param {string} delegate an id or an address @param {string} rights */
export const share = (delegate, rights) => request("PUT", path(delegate), { body: { rights } });

/** @param {string} delegate */
export const unshare = (delegate) => request("DELETE", path(delegate));
