// Destroyed mail and deleted folders, for as long as they can be brought back.

/** @import { Summary } from "./types.js" */

import { freshKey, request } from "./http.js";

/** @typedef {Summary & {destroyed_at: string, folder_path: string, superseded: boolean}} Destroyed */
/** @typedef {{id: string, path: string, deleted_at: string, total: number}} DeletedFolder */
/** @typedef {{ids: string[]} | {folder: string} | {all: true}} Choice */

/**
 * @param {string} [cursor]
 * @returns {Promise<{items: Destroyed[], next: string | null, total: number, undelete_days: number}>}
 */
export const getDestroyed = (cursor) => request("GET", "/destroyed", { query: { cursor } });

/** @returns {Promise<DeletedFolder[]>} */
export const getDeletedFolders = async () => (await request("GET", "/destroyed/folders")).items;

/** @param {"undelete" | "erase"} verb @param {Choice} body @returns {Promise<{task: string}>} */
export const changeDestroyed = (verb, body) =>
  request("POST", `/destroyed/${verb}`, { body, headers: { "Idempotency-Key": freshKey() } });
