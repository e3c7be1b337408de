/** @import { Address, Message } from "./types.js" */

import {
  answer,
  freshKey,
  lostConnection,
  problemOf,
  request,
  signedInAgain,
  url,
} from "./http.js";

/**
 * One saved state of a draft, and the message that holds it.
 * @typedef {{id: string, etag: string, message: string}} Version
 */

/** @typedef {{source_id: string} & ({attachment_id: string} | {whole: true})} FileInMail */
/** @typedef {{upload_id: string} | FileInMail} FileSource */
/** @typedef {{name: string | null, size: number, digest?: string, cid?: string | null}} FileFacts */
/** @typedef {FileSource & FileFacts} DraftFile */
/** @typedef {{field: "to" | "cc" | "bcc" | "attachments", text: string}} Unfinished */

/**
 * @typedef {object} DraftFields
 * @property {Address | null} from
 * @property {Address[]} to
 * @property {Address[]} cc
 * @property {Address[]} bcc
 * @property {string} subject
 * @property {string | null} reply_to_id
 * @property {string | null} forward_id
 * @property {Unfinished[]} unfinished
 */

/** @typedef {{text: string, html: string | null, derive_text?: boolean}} DraftText */
/** @typedef {{version: Version, attachments: DraftFile[]}} SavedDraft */
/** @typedef {DraftFields & Partial<DraftText> & {attachments: FileSource[]}} DraftBody */
/** @typedef {DraftFields & DraftText & SavedDraft} StoredDraft */

/**
 * When to send: now, in so many seconds, or at a time.
 * @typedef {Record<string, never> | {delay: number} | {send_at: string}} Timing
 */
/** @typedef {{id: string, task: string}} Sent */
/** @typedef {{id: string, send_at: string}} Held */

/** @param {string} id */
const path = (id) => `/drafts/${encodeURIComponent(id)}`;

/** @param {string} prefix @returns {Promise<{items: Address[]}>} */
export const getAddresses = (prefix) =>
  request("GET", "/addresses", { query: { prefix, limit: 6 } });

/** @param {string} id of a message @returns {Promise<{items: string[]}>} */
export const getOwnAddresses = (id) =>
  request("GET", `/messages/${encodeURIComponent(id)}/own-addresses`);

/** With the addresses of its remote images. @param {string} id @returns {Promise<Message>} */
export const getQuotable = (id) =>
  request("GET", `/messages/${encodeURIComponent(id)}`, { query: { images: "remote" } });

/** @param {string} id of a message @param {string} attachment */
export async function getFile(id, attachment) {
  const file = `/messages/${encodeURIComponent(id)}/attachments/${encodeURIComponent(attachment)}`;
  return (await answer("GET", file, {})).blob().catch(lostConnection);
}

/** @param {string} html @returns {Promise<{text: string}>} */
export const getPlainText = (html) => request("POST", "/plain-text", { body: { html } });

/** @param {string} id @returns {Promise<StoredDraft>} */
export const getDraft = async (id) => versioned(await answer("GET", path(id), {}));

/**
 * @param {DraftBody} body
 * @param {Version | null} version what it replaces
 * @param {string} key
 * @returns {Promise<SavedDraft>}
 */
export async function saveDraft(body, version, key) {
  const once = { "Idempotency-Key": key };
  if (!version) return versioned(await answer("POST", "/drafts", { body, headers: once }));
  const headers = { ...once, "If-Match": version.etag };
  return versioned(await answer("PUT", path(version.id), { body, headers }));
}

/** @param {Version} version */
export const deleteDraft = ({ id, etag }) =>
  request("DELETE", path(id), { headers: { "If-Match": etag } });

/**
 * @param {Version} version
 * @param {Timing} timing
 * @param {string} key
 * @returns {Promise<Sent | Held>}
 */
export const sendDraft = ({ id, etag }, timing, key) =>
  request("POST", "/send", {
    body: { draft_id: id, ...timing },
    headers: { "If-Match": etag, "Idempotency-Key": key },
  });

/** @param {string} id of a message @returns {Promise<{send_at: string | null, sent: Sent | null}>} */
export const getScheduled = (id) => request("GET", `/scheduled/${encodeURIComponent(id)}`);

/** @param {string} id of a message @returns {Promise<{draft_id: string}>} */
export const cancelScheduled = (id, key = freshKey()) =>
  request("POST", `/scheduled/${encodeURIComponent(id)}/cancel`, {
    headers: { "Idempotency-Key": key },
  });

/**
 * By XMLHttpRequest, because `fetch` does not tell how far an upload has come.
 * @param {File} file
 * @param {(share: number) => void} onProgress
 * @param {AbortSignal} signal
 * @returns {Promise<DraftFile | null>} null if it was aborted
 */
export async function upload(file, onProgress, signal) {
  const xhr = new XMLHttpRequest();
  xhr.open("POST", url("/uploads", { name: file.name }));
  xhr.setRequestHeader("Content-Type", file.type || "application/octet-stream");
  xhr.responseType = "json";
  xhr.upload.onprogress = ({ loaded, total }) => onProgress(total ? loaded / total : 1);
  signal.addEventListener("abort", () => xhr.abort());
  await new Promise((resolve) => {
    xhr.onloadend = resolve;
    xhr.send(file);
  });
  if (signal.aborted) return null;
  if (xhr.status === 0) lostConnection();
  if (xhr.status === 401) return signedInAgain().then(() => upload(file, onProgress, signal));
  if (xhr.status !== 201) throw problemOf(xhr.status, xhr.response);
  return { upload_id: xhr.response.id, name: xhr.response.name, size: xhr.response.size };
}

/** @param {Response} response */
async function versioned(response) {
  const draft = await response.json().catch(lostConnection);
  const version = { id: draft.id, etag: response.headers.get("ETag"), message: draft.message.id };
  return { ...draft, version };
}
