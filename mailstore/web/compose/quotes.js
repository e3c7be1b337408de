// The original, as it stands under a reply or in a forward.

/** @import { Attachment, Message } from "../api/types.js" */
/** @import { DraftFile } from "../api/writing.js" */

import { getQuotable } from "../api/writing.js";
import { inSurface } from "../editor/frame.js";
import { sanitise, serialise } from "../editor/sanitise.js";
import { escaped, quoted, textAsHtml } from "../editor/text.js";
import { fullDate, spelled } from "../ui/format.js";
import { cidsIn, cidUrl } from "./draft.js";
import { FORWARD_RULE } from "./layout.js";

/** @param {Message} message @param {boolean} forwarding */
export function quoteAsText(message, forwarding) {
  if (forwarding) return [...heading(message), "", message.text].join("\n");
  const lines = message.text.trimEnd().split(/\r?\n/);
  const quote = lines.map((line) => (/^(>|$)/.test(line) ? `>${line}` : `> ${line}`));
  return [attribution(message), ...quote, ""].join("\n");
}

/** In Gmail's markup, which other apps know too. @param {Message} message @param {boolean} forwarding */
export async function quoteAsHtml(message, forwarding) {
  const original =
    message.html === null ? textAsHtml(message.text.trimEnd()) : await htmlOf(message);
  const lines = forwarding ? [...heading(message), "", ""] : [attribution(message)];
  const introduction = `<div class="gmail_attr" dir="ltr">${lines.map(escaped).join("<br>")}</div>`;
  const content = forwarding ? `<div>${original}</div>` : quoted(original);
  return `<div class="gmail_quote">${introduction}${content}</div>`;
}

/**
 * A forward takes all files along, and a reply the images that its quote shows.
 * @param {Message} message
 * @param {boolean} forwarding
 * @param {string | null} html
 * @returns {DraftFile[]}
 */
export function filesOf(message, forwarding, html) {
  const shown = cidsIn(html);
  const isShown = (/** @type {Attachment} */ { cid }) => cid !== null && shown.has(cid);
  const others = forwarding ? message.attachments.filter((file) => !isShown(file)) : [];
  return [...message.attachments.filter(isShown), ...others].map(({ id, name, size, cid }) => ({
    source_id: message.id,
    attachment_id: id,
    name,
    size,
    cid,
  }));
}

/** With the addresses of its remote images, which the editor keeps and does not load. @param {Message} message */
async function htmlOf(message) {
  const { html } = message.has_remote_images ? await getQuotable(message.id) : message;
  const part = /\/v1\/messages\/[\w-]+\/attachments\/([\w.-]+)(\?mailbox=[\w-]+)?/g;
  const withCids = (html ?? "").replace(part, (url, id) => {
    const cid = url.includes(message.id) && message.attachments.find((one) => one.id === id)?.cid;
    return cid ? cidUrl(cid) : url;
  });
  return inSurface((page) => serialise(sanitise(withCids, page)));
}

/** @param {Message} message */
const attribution = (message) =>
  `On ${dateOf(message)}, ${message.from ? spelled(message.from) : "someone"} wrote:`;

/** @param {Message} message */
function heading(message) {
  const fields = Object.entries({
    From: message.from && spelled(message.from),
    Date: dateOf(message),
    Subject: message.subject,
    To: message.to.map(spelled).join(", "),
    Cc: message.cc.map(spelled).join(", "),
  });
  return [FORWARD_RULE, ...fields.flatMap(([name, value]) => (value ? [`${name}: ${value}`] : []))];
}

/** @param {Message} message */
const dateOf = ({ sent_at, received_at }) => fullDate(sent_at ?? received_at);
