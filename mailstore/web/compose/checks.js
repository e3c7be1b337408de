// What is looked at before a message goes: faults stop it, and likely slips get a question.

/** @import { Body } from "./body.js" */
/** @import { Draft } from "./draft.js" */

import { Problem } from "../api/http.js";
import { confirmed } from "../ui/dialog.js";
import { faultOf } from "./draft.js";

const PROMISES_A_FILE = /\b(?:attached|attaching|attachments?|enclosed|I attach)\b/i;

/** @param {Draft} draft */
export function checkReady(draft) {
  const nobody = [draft.to, draft.cc, draft.bcc].every((people) => !people.length);
  const fault = nobody ? "Add someone to send this to." : faultOf(draft);
  if (fault) throw new Problem("invalid_request", fault);
}

/**
 * @param {Draft} draft
 * @param {Body} body
 * @returns {Promise<boolean>} false if the user wants to go on writing
 */
export async function isMeant({ subject, attachments, reply_to_id, forward_id }, body) {
  const quoted = reply_to_id ? body.quotedImages() : new Set();
  const hasFile = attachments.some(({ cid }) => !quoted.has(cid));
  const ownSubject = reply_to_id || forward_id ? "" : subject;
  const [word] = (!hasFile && PROMISES_A_FILE.exec(`${body.ownWords()}\n${ownSubject}`)) || [];
  const isUntitled = !subject.trim();
  if (!word && !isUntitled) return true;
  const lacks = [word && "a file", isUntitled && "a subject"].filter(Boolean);
  const reasons = [
    word && `You wrote “${word}”, but no file is attached.`,
    isUntitled && "The subject is empty.",
  ];
  return confirmed({
    title: `Send without ${lacks.join(" or ")}?`,
    text: reasons.filter(Boolean).join(" "),
    action: "Send anyway",
  });
}
