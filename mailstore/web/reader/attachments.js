// What comes with a message: its files, the images of its body, and other messages.

/** @import { AttachedMessage, Attachment } from "../api/types.js" */

import { attachmentUrl } from "../api/mailbox.js";
import { fill, h } from "../ui/dom.js";
import { fullDate, nameOf, size, spelled } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { htmlBody } from "./frame.js";
import { textBody } from "./text.js";

/** @param {string} id @param {Attachment[]} attachments @returns {HTMLElement[]} */
export function attached(id, attachments) {
  const files = attachments.filter(({ inline }) => !inline);
  const images = attachments.filter(({ inline }) => inline);
  /** @type {HTMLElement[]} */
  const shown = files.flatMap((file) =>
    file.message ? [attachedMessage(id, file.id, file.message)] : [],
  );
  if (files.length) shown.push(fileList(id, files, "Attachments"));
  if (images.length) {
    const label = images.length === 1 ? "Save the image" : `Save the ${images.length} images`;
    shown.push(disclosure([label], () => [fileList(id, images, "Images")]));
  }
  return shown;
}

/** @param {string} id @param {string} attachment @param {AttachedMessage} message */
function attachedMessage(id, attachment, message) {
  const { subject, from, to, cc, sent_at } = message;
  const fields = Object.entries({
    From: from && spelled(from),
    To: to.map(spelled).join(", "),
    Cc: cc.map(spelled).join(", "),
    Date: sent_at && fullDate(sent_at),
  }).filter(([, value]) => value);
  const label = [h("bdi", {}, nameOf(from)), ": ", h("bdi", {}, subject || "(no subject)")];
  return disclosure(label, () => [
    h(
      "div",
      { class: "faint" },
      ...fields.map(([name, value]) => h("div", {}, `${name}: `, h("bdi", {}, value))),
    ),
    message.has_html ? htmlBody(id, false, attachment) : textBody(message.text),
    ...attached(id, message.attachments),
  ]);
}

/**
 * Its content is made when it is first opened, as a digest holds many messages.
 * @param {(string | HTMLElement)[]} label
 * @param {() => HTMLElement[]} content
 */
function disclosure(label, content) {
  const inside = h("div", {});
  const details = h("details", { class: "attached" }, h("summary", {}, ...label), inside);
  details.addEventListener("toggle", () => fill(inside, ...content()), { once: true });
  return details;
}

/** @param {string} id @param {Attachment[]} files @param {string} label */
function fileList(id, files, label) {
  const links = files.map((file) => h("li", {}, fileLink(id, file)));
  return h("ul", { class: "files", "aria-label": label }, ...links);
}

/** @param {string} id @param {Attachment} file */
function fileLink(id, file) {
  const name = file.download_name;
  return h(
    "a",
    { class: "file", href: attachmentUrl(id, file.id), download: name, title: name },
    icon(file.content_type.startsWith("image/") ? "image" : "file"),
    // An override of direction could make "gpj.exe" read as a picture.
    h("bdi", {}, name.replace(/\p{Bidi_Control}/gu, "")),
    h("span", { class: "faint" }, size(file.size)),
  );
}
