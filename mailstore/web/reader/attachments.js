// What comes with a message: its files, the images of its body, and other messages.

/** @import { AttachedMessage, Attachment } from "../api/types.js" */

import { place } from "../mail/place.js";
import { fill, h } from "../ui/dom.js";
import { fullDate, nameOf, spelled, subjectOf } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { fileList } from "./files.js";
import { attachedBodyWithImages } from "./images.js";
import { textBody } from "./text.js";

/** Attached messages past this many stay closed though a search matches them. */
const MOST_OPENED = 20;

/**
 * @param {string} id
 * @param {Attachment[]} attachments
 * @param {string} [attachment_id] of the attached message that holds them
 * @returns {HTMLElement[]}
 */
export function attached(id, attachments, attachment_id) {
  const files = attachments.filter(({ inline }) => !inline);
  const images = attachments.filter(({ inline }) => inline);
  const messages = files.flatMap(({ id: file, message }) =>
    message ? [{ ...message, element: attachedMessage(id, file, message) }] : [],
  );
  if (messages.length && place.value.q) openMatching(messages, place.value.q);
  /** @type {HTMLElement[]} */
  const shown = messages.map(({ element }) => element);
  if (files.length) shown.push(fileList(id, files, { attachment_id }));
  if (images.length) {
    const label = images.length === 1 ? "Save the image" : `Save the ${images.length} images`;
    shown.push(
      disclosure([icon("chevron"), label], () => [
        fileList(id, images, { attachment_id, inline: true }),
      ]),
    );
  }
  return shown;
}

/** @param {(AttachedMessage & {element: HTMLElement})[]} messages @param {string} q */
async function openMatching(messages, q) {
  const { haveMatches } = await import("./marks.js");
  const found = await haveMatches(messages, q);
  const matching = messages.filter((_, index) => found[index]).slice(0, MOST_OPENED);
  for (const { element } of matching) element.toggleAttribute("open", true);
}

/** @param {string} id @param {string} attachment @param {AttachedMessage} message */
function attachedMessage(id, attachment, message) {
  const { from, to, cc, sent_at } = message;
  const fields = Object.entries({
    From: from && spelled(from),
    To: to.map(spelled).join(", "),
    Cc: cc.map(spelled).join(", "),
    Date: sent_at && fullDate(sent_at),
  }).filter(([, value]) => value);
  const label = [
    icon("chevron"),
    h("bdi", {}, nameOf(from)),
    ": ",
    h("bdi", {}, subjectOf(message)),
  ];
  return disclosure(label, () => [
    h(
      "div",
      { class: "faint" },
      ...fields.map(([name, value]) => h("div", {}, `${name}: `, h("bdi", {}, value))),
    ),
    message.has_html ? attachedBodyWithImages(id, attachment) : textBody(message.text),
    ...attached(id, message.attachments, attachment),
  ]);
}

/**
 * Its content is made when it is first opened, as a digest holds many messages.
 * @param {(string | Element)[]} label
 * @param {() => HTMLElement[]} content
 */
function disclosure(label, content) {
  const inside = h("div", {});
  const details = h("details", { class: "attached" }, h("summary", {}, ...label), inside);
  details.addEventListener("toggle", () => fill(inside, ...content()), { once: true });
  return details;
}
