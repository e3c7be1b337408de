// What the admin routes answer, as far as the page reads it.

/**
 * @typedef {object} Account
 * @property {string} id
 * @property {string} address
 * @property {string} name
 * @property {string[]} aliases
 * @property {string[]} administers
 * @property {number | null} quota
 * @property {number} usage
 * @property {boolean} suspended
 * @property {boolean} has_password
 * @property {string[]} second_factors
 * @property {string} created_at
 */

/**
 * @typedef {object} Domain
 * @property {string} name
 * @property {string | null} alias_of
 * @property {boolean} confirmed
 * @property {boolean} requires_second_factor
 * @property {number | null} default_quota
 * @property {number | null} max_accounts
 * @property {number | null} max_aliases
 * @property {number | null} total_quota
 * @property {number | null} daily_recipients
 * @property {string | null} catch_all
 * @property {boolean} has_catch_all
 * @property {string[]} alias_domains
 * @property {string[]} admins
 * @property {number} accounts
 * @property {number} aliases
 * @property {number} groups
 * @property {number} usage
 * @property {number} allotted_quota
 */

/**
 * @typedef {object} Provider
 * @property {string} issuer
 * @property {string} client_id
 * @property {boolean} has_secret
 * @property {string[]} audiences
 * @property {string | null} problem why it cannot be used just now
 */

/** @typedef {{kind: "invitation" | "reset", expires_at: string}} Link */
/** @typedef {{name: string, type: string, value: string}} DnsRecord */
/** @typedef {{alias: string, account: string | null}} Alias */
/** @typedef {{address: string, members: string[]}} Group */
/** @typedef {{to: string[], keep_copy: boolean}} Forward */

/**
 * @typedef {object} Queued
 * @property {string} id
 * @property {"waiting" | "held"} status
 * @property {string} queued_at
 * @property {string} account
 * @property {string} account_id
 * @property {boolean} is_forward
 * @property {string} message_id
 * @property {number} size
 * @property {{email: string, detail: string | null}[]} recipients
 */

/** @typedef {Record<"at" | "actor" | "client" | "action" | "target" | "detail", string>} Entry */

/** @typedef {{hour: string, folder: string, total: number, size: number}} DestroyedGroup */
/** @typedef {{id: string, path: string, deleted_at: string, total: number}} DestroyedFolder */

/**
 * @typedef {object} Destroyed
 * @property {number} undelete_days
 * @property {number} total
 * @property {number} size
 * @property {DestroyedGroup[]} groups
 * @property {DestroyedFolder[]} folders
 */

export {};
