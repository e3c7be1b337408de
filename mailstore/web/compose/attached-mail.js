// Forwarding messages whole, each as a file.

/** @import { Summary } from "../api/types.js" */
/** @import { Target } from "../mail/targets.js" */
/** @import { Draft } from "./draft.js" */

import { Problem } from "../api/http.js";
import { getThread } from "../api/mailbox.js";
import { isBin } from "../mail/collections.js";
import { isUnsent } from "../mail/listing.js";
import { counted, subjectOf } from "../ui/format.js";
import { newDraft } from "./responses.js";

/** @typedef {Pick<Summary, "id" | "subject" | "size">} Attachable */

const MOST = 100;

/** @param {Attachable[]} messages @returns {Draft} */
export function draftWith(messages) {
  const [first, second] = messages;
  if (!first) throw new Problem("invalid_request", "There is no message here to forward.");
  if (messages.length > MOST) refuseTooMany();
  const attachments = messages.map((message) => ({
    source_id: message.id,
    whole: /** @type {const} */ (true),
    name: `${subjectOf(message).replace(/[\\/]/g, "-").slice(0, 100)}.eml`,
    size: message.size,
  }));
  const about = second ? counted(messages.length, "message") : first.subject;
  const subject = /^fwd?:/i.test(about) ? about : `Fwd: ${about}`;
  return { ...newDraft(), subject, attachments, forward_id: second ? null : first.id };
}

/**
 * Of a conversation it leaves out what is unsent, and what was thrown away apart from the rest.
 * @param {Target} target
 * @returns {Promise<Attachable[]>}
 */
export async function messagesIn({ threads, rows, rest, in: collection }) {
  if (rest || rows.length > MOST) refuseTooMany();
  if (!threads) return rows.map(({ id, subject, size = 0 }) => ({ id, subject, size }));
  const conversations = await Promise.all(rows.map(({ thread }) => getThread(thread)));
  return conversations
    .flatMap(({ messages }) => messages)
    .filter((message) => !isUnsent(message) && isBin(message.folder) === isBin(collection));
}

function refuseTooMany() {
  throw new Problem("too_large", `You can attach up to ${MOST} messages at once.`);
}
