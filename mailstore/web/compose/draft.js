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
 * @property {string} text empty beside `html` that was written here: the server then makes it
 * @property {string | null} html null for plain text
 * @property {string | null} reply_to_id
 * @property {string | null} forward_id
 * @property {DraftFile[]} attachments with the images that `html` shows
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
    ...(html !== null && !text ? { html, derive_text: true } : { text, html }),
    reply_to_id,
    forward_id,
    attachments: draft.attachments.map((file) =>
      "upload_id" in file ? { upload_id: file.upload_id, cid: file.cid } : file,
    ),
    unfinished: unfinishedOf(draft),
  };
}

/** @param {StoredDraft} stored @returns {Draft} */
export function draftOf(stored) {
  const { from, subject, text, html, reply_to_id, forward_id, attachments } = stored;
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
    text,
    html,
    reply_to_id,
    forward_id,
    attachments,
    missing: unfinished("attachments"),
  };
}

/** RFC 2392. @param {string} cid */
export const cidUrl = (cid) =>
  `cid:${cid.replace(/[^\w.@-]+/g, encodeURIComponent).replace(/['()]/g, (char) => `%${char.charCodeAt(0).toString(16)}`)}`;

/** The Content-IDs that `html` refers to. @param {string | null} html */
export function cidsIn(html) {
  const urls = html?.matchAll(/\bcid:((?:(?!&quot;)[^\s"'<>)])+)/gi) ?? [];
  return new Set([...urls].map(([, cid = ""]) => decoded(cid)));
}

/** @param {string} text */
function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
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
