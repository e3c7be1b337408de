// What happens to mail as it arrives: rules, blocked senders, the vacation reply and the forward.

/** @import { Summary } from "./types.js" */

import { freshKey, request } from "./http.js";

/**
 * @typedef {object} RuleActions
 * @property {string | null} folder
 * @property {boolean} trash
 * @property {string[]} add_tags
 * @property {boolean} seen
 * @property {boolean} starred
 * @property {string[]} forward_to
 * @property {boolean} stop
 */

/**
 * @typedef {object} Rule
 * @property {string} id
 * @property {string} name
 * @property {string} q
 * @property {string} tz
 * @property {boolean} enabled
 * @property {RuleActions} actions
 * @property {number} position
 * @property {string[]} problems
 */

/**
 * @typedef {object} Preview
 * @property {number} total
 * @property {boolean} total_exact
 * @property {Summary[]} items
 * @property {string} state
 * @property {string | null} as_of
 */

/**
 * @typedef {object} Vacation
 * @property {boolean} enabled
 * @property {string | null} starts_at
 * @property {string | null} ends_at
 * @property {string | null} subject
 * @property {string | null} text
 * @property {string | null} html
 * @property {number} interval
 */

/** @typedef {{to: string[], keep_copy: boolean}} Forward */

/** @param {string} id */
const path = (id) => `/rules/${encodeURIComponent(id)}`;

/** @returns {Promise<Rule[]>} */
export const getRules = async () => (await request("GET", "/rules")).items;

/** @param {string} id @returns {Promise<Rule>} */
export const getRule = (id) => request("GET", path(id));

/** @param {Partial<Rule>} body @returns {Promise<Rule>} */
export const createRule = (body) =>
  request("POST", "/rules", { body, headers: { "Idempotency-Key": freshKey() } });

/** @param {string} id @param {Partial<Rule>} body @returns {Promise<Rule>} */
export const updateRule = (id, body) => request("PATCH", path(id), { body });

/** @param {string} id */
export const deleteRule = (id) => request("DELETE", path(id));

/** @param {{q: string, tz: string, in?: string, limit: number}} query @returns {Promise<Preview>} */
export const getPreview = (query) => request("GET", "/rules/preview", { query });

/**
 * @param {string} id
 * @param {{in: string, state: string, as_of: string | null}} body
 * @returns {Promise<{task: string}>}
 */
export const runRule = (id, body) =>
  request("POST", `${path(id)}/run`, { body, headers: { "Idempotency-Key": freshKey() } });

/** @returns {Promise<{name: string} | undefined>} */
export async function getActiveScript() {
  /** @type {{items: {name: string, active: boolean}[]}} */
  const { items } = await request("GET", "/scripts");
  return items.find(({ active }) => active);
}

/** @returns {Promise<string[]>} addresses, and "@domain" for a domain */
export const getBlocked = async () => (await request("GET", "/blocked-senders")).items;

/** @param {string} sender @param {boolean} blocked */
export const setBlocked = (sender, blocked) =>
  request(blocked ? "PUT" : "DELETE", `/blocked-senders/${encodeURIComponent(sender)}`);

/** @returns {Promise<Vacation>} */
export const getVacation = () => request("GET", "/vacation");

/** @param {Vacation} body @returns {Promise<Vacation>} */
export const setVacation = (body) => request("PUT", "/vacation", { body });

/** @returns {Promise<Forward>} */
export const getForward = () => request("GET", "/forward");

/** @param {Forward} body @returns {Promise<Forward>} */
export const setForward = (body) => request("PUT", "/forward", { body });

export const endForward = () => request("DELETE", "/forward");
