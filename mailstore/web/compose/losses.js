// A draft refers to messages and uploads, which may be gone by the time that it is saved.

/** @import { Draft } from "./draft.js" */

import { isProblem } from "../api/http.js";
import { getMessage } from "../api/mailbox.js";

/**
 * For a `catch`: what is not found is null.
 * @param {unknown} error
 */
export function ifNotFound(error) {
  if (isProblem(error, "not_found")) return null;
  throw error;
}

/**
 * Asks which of the messages that a draft draws on are gone.
 * @param {Draft} draft
 */
export async function lostSources({ attachments, reply_to_id, forward_id }) {
  const files = attachments.map((file) => ("source_id" in file ? file.source_id : null));
  /** @type {Set<string>} */
  const lost = new Set();
  for (const id of new Set([...files, reply_to_id, forward_id])) {
    if (id && !(await getMessage(id).catch(ifNotFound))) lost.add(id);
  }
  return lost;
}

/**
 * Makes a draft that was refused as `not_found` fit to save, with what it has lost named as missing.
 * @param {Draft} draft
 * @param {Set<string>} lost if no message is, then an upload has expired
 * @returns {Draft | null} null if it has lost nothing
 */
export function without(draft, lost) {
  const files = draft.attachments.filter((file) =>
    "source_id" in file ? lost.has(file.source_id) : !lost.size,
  );
  if (!lost.size && !files.length) return null;
  const kept = (/** @type {string | null} */ id) => (id && lost.has(id) ? null : id);
  return {
    ...draft,
    reply_to_id: kept(draft.reply_to_id),
    forward_id: kept(draft.forward_id),
    attachments: draft.attachments.filter((file) => !files.includes(file)),
    missing: [...draft.missing, ...files.map(({ name }) => name ?? "attachment")],
  };
}
