// Importing and exporting one's own mail.

/** @import { Collection } from "./types.js" */

import { lostConnection, problemOf, request, signedInAgain, url } from "./http.js";

/**
 * @typedef {object} Import
 * @property {string} id
 * @property {string} created_at
 * @property {{name: string, size: number}[]} files
 * @property {number} part_size
 * @property {number} parts
 * @property {"uploading" | "waiting" | "importing" | "done" | "failed" | "cancelled"} status
 * @property {number} progress from 0 to 1
 * @property {number} added
 * @property {number} already_there
 * @property {number} skipped
 * @property {string[]} reasons
 * @property {string[]} notes
 * @property {string | null} error
 */

/** @typedef {{max_files: number, max_bytes: number}} ImportLimits */

/** @returns {Promise<{latest: Import | null} & ImportLimits>} */
export const getImports = () => request("GET", "/imports");

/** @param {File[]} files @param {string} folder or "" @returns {Promise<Import>} */
export const beginImport = (files, folder) =>
  request("POST", "/imports", {
    body: { files: files.map(({ name, size }) => ({ name, size })), folder: folder || null },
  });

/** @param {string} id @param {number} part @param {ArrayBuffer} body @param {AbortSignal} signal */
export async function putPart(id, part, body, signal) {
  const path = url(`/imports/${id}/parts/${part}`);
  const response = await fetch(path, { method: "PUT", body, signal }).catch(() =>
    signal.aborted ? null : lostConnection(),
  );
  if (!response || response.ok) return;
  if (response.status === 401) await signedInAgain();
  throw problemOf(response.status, await response.json().catch(() => null));
}

/** @param {string} id @returns {Promise<Import>} */
export const startImport = (id) => request("POST", `/imports/${id}/start`);

/** @param {string} id @returns {Promise<Import>} */
export const cancelImport = (id) => request("POST", `/imports/${id}/cancel`);

/** @param {string} folder or "" @returns {Promise<{name: string, messages: number}>} */
export const getExport = (folder) => request("GET", "/export", { query: { folder } });

/** @param {string} folder or "" */
export const exportUrl = (folder) => url("/export/zip", { folder });

/** Even on the page of a shared mailbox. @returns {Promise<{items: Collection[]}>} */
export const getOwnCollections = () => request("GET", "/collections", { query: { mailbox: "" } });
