// A message as the window holds it, and the way from that to the API's draft and back.

/** @import { Address } from "../api/types.js" */
/** @import { DraftBody, DraftFile, StoredDraft, Unfinished } from "../api/writing.js" */

/**
 * @typedef {object} Draft
 * @property {Address | null} from
 * @property {Address[]} to these three hold what is mistyped or half typed too
 * @property {Address[]} cc
 * @property {Address[]} bcc
 * @property {string} subject
 * @property {string} text
 * @property {string | null} html of a draft that was made elsewhere
 * @property {boolean} commenting whether the server puts the forwarded message under `text`
 * @property {string | null} reply_to_id
 * @property {string | null} forward_id
 * @property {DraftFile[]} attachments
 * @property {string[]} missing the names of files that are meant for it, and not on the server
 */

/** @type {Draft} */
export const EMPTY = {
  from: null,
  to: [],
  cc: [],
  bcc: [],
  subject: "",
  text: "",
  html: null,
  commenting: false,
  reply_to_id: null,
  forward_id: null,
  attachments: [],
  missing: [],
};

const FIELDS = /** @type {const} */ (["to", "cc", "bcc"]);
const ATOM = String.raw`[^\p{Cc}\s()<>\[\]:;@\\,."]+`;
const LABEL = String.raw`(?!-)[\p{L}\p{M}\p{N}_-]{1,63}(?<!-)`;
const ADDRESS = new RegExp(String.raw`^${ATOM}(\.${ATOM})*@${LABEL}(\.${LABEL})*$`, "u");

/** @param {Address} address */
export const isDeliverable = ({ email }) => email.length <= 254 && ADDRESS.test(email);

/** What keeps it from being sent, in words. @param {Draft} draft */
export function faultOf(draft) {
  const [first] = unfinishedOf(draft);
  if (!first) return null;
  const fault = first.field === "attachments" ? "is not attached" : "is not an e-mail address";
  return `“${first.text}” ${fault}.`;
}

/** @param {Draft} draft @returns {DraftBody} */
export function bodyOf(draft) {
  const { from, subject, text, html, reply_to_id, forward_id } = draft;
  return {
    from,
    to: draft.to.filter(isDeliverable),
    cc: draft.cc.filter(isDeliverable),
    bcc: draft.bcc.filter(isDeliverable),
    subject,
    ...(draft.commenting ? { comment: text } : { text, html }),
    reply_to_id,
    forward_id,
    attachments: draft.attachments.map((file) =>
      "upload_id" in file ? { upload_id: file.upload_id } : file,
    ),
    unfinished: unfinishedOf(draft),
  };
}

/** @param {StoredDraft} stored @returns {Draft} */
export function draftOf(stored) {
  const { from, subject, comment, reply_to_id, forward_id, attachments } = stored;
  /** @param {Unfinished["field"]} name */
  const unfinished = (name) =>
    stored.unfinished.filter(({ field }) => field === name).map(({ text }) => text);
  /** @param {(typeof FIELDS)[number]} name */
  const people = (name) => [...stored[name], ...unfinished(name).map((email) => ({ email }))];
  return {
    from,
    to: people("to"),
    cc: people("cc"),
    bcc: people("bcc"),
    subject,
    text: comment ?? stored.text,
    html: comment === null ? stored.html : null,
    commenting: comment !== null,
    reply_to_id,
    forward_id,
    attachments,
    missing: unfinished("attachments"),
  };
}

/** @param {Draft} draft @returns {Unfinished[]} */
function unfinishedOf(draft) {
  /** @param {Unfinished["field"]} field @param {string} text */
  const entry = (field, text) => ({ field, text: text.slice(0, 1000) });
  const mistyped = FIELDS.flatMap((field) =>
    draft[field].filter((one) => !isDeliverable(one)).map(({ email }) => entry(field, email)),
  );
  return [...mistyped, ...draft.missing.map((name) => entry("attachments", name))];
}
