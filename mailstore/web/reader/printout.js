// Mail as it goes on paper. HTML is copied from its frame into a shadow tree, which keeps the
// sender's styles in, inside a box that clips it, which keeps it off the headers. The page's
// content security policy lets nothing in it run or call out, and the copy leaves all that behind.

/** @import { Address, Message, Summary } from "../api/types.js" */

import { h } from "../ui/dom.js";
import { fullDate, size, spelled, undirected } from "../ui/format.js";
import { FLUID_SHEET } from "./fitting.js";
import { invitationCard } from "./invitation.js";
import { forgeryWarning } from "./sender.js";
import { MARK, QUOTE } from "./showing.js";
import { textBody } from "./text.js";

/** @typedef {{message: Summary | Message, page: Document | null}} Copy */

const LEFT_OUT =
  /^(script|style|link|meta|base|title|template|i?frame|object|embed|form|input|button|select|textarea|dialog|audio|video|source|svg|math)$/;
const KEPT_ATTRIBUTE =
  /^(align|alt|bgcolor|border|bordercolor|cellpadding|cellspacing|class|clear|color|colspan|dir|face|height|hidden|id|lang|noshade|nowrap|reversed|rowspan|size|span|start|type|valign|value|width)$/;
const FETCHED = /url\("(?!data:)(?:[^"\\]|\\.)*"\)/g;
const IMAGE_SELECTOR = /(?<![\w.#/"-])img(?![\w-])/g;
/** The longer side of a copied image, in pixels. */
const SHARPEST = 2400;
const ON_PAPER = `
  :host { display: block !important }
  :host, html, body { color-scheme: light !important }
  html, body { display: block !important; height: auto !important; overflow: visible !important }
  tr, canvas { break-inside: avoid }
  tr:has(table, p + p, div + div, br + br) { break-inside: auto }
  h1, h2, h3, h4, h5, h6 { break-after: avoid }
  canvas { max-height: 230mm; object-fit: contain }`;

/** Adds a printout to the page. @param {string} subject @param {Copy[]} copies */
export function layOut(subject, copies) {
  const articles = copies.map(({ message, page }) =>
    h(
      "article",
      {},
      headers(message, subject),
      ...notices(message),
      content(message, page),
      files(message),
    ),
  );
  const element = h("div", { class: "printout" }, h("h1", { dir: "auto" }, subject), ...articles);
  for (const guests of element.querySelectorAll("details")) guests.open = true;
  document.body.append(element);
  for (const box of element.querySelectorAll(".copy")) {
    const zoom = box.clientWidth / box.scrollWidth;
    const host = /** @type {HTMLElement} */ (box.firstElementChild);
    if (zoom < 1) host.style.zoom = String(Math.max(zoom, 0.25));
  }
  return element;
}

/** @param {Summary | Message} message @param {string} title */
function headers(message, title) {
  const { cc = [], bcc = [], reply_to = [], sent_at } = "text" in message ? message : {};
  const people = (/** @type {Address[]} */ addresses) =>
    addresses.flatMap((address, index) => [index > 0 && ", ", h("bdi", {}, spelled(address))]);
  const fields = Object.entries({
    From: people(message.from ? [message.from] : []),
    "Reply to": people(reply_to),
    To: people(message.to),
    Cc: people(cc),
    Bcc: people(bcc),
    Date: [fullDate(sent_at ?? message.received_at)],
    Subject:
      message.subject.trim() && message.subject !== title ? [h("bdi", {}, message.subject)] : [],
  });
  const rows = fields.flatMap(([name, value]) =>
    value.length ? [h("dt", {}, name), h("dd", {}, ...value)] : [],
  );
  return h("dl", {}, ...rows);
}

/** What the reader shows above a message's own words. @param {Summary | Message} message */
function notices(message) {
  if (!("text" in message)) return [];
  return [forgeryWarning(message), message.invitation && invitationCard(message.invitation)];
}

/** @param {Summary | Message} message @param {Document | null} page */
function content(message, page) {
  if (!("text" in message)) return h("p", { class: "faint" }, "This message did not load.");
  if (!page) return textBody(message.text);
  const host = h("div", {});
  const shadow = host.attachShadow({ mode: "open" });
  const rules = [...page.querySelectorAll("style")]
    .filter(({ id }) => id !== FLUID_SHEET)
    .flatMap(({ sheet }) => [...(sheet?.cssRules ?? [])]);
  const sheet = new CSSStyleSheet();
  const senders = rules.map(({ cssText }) =>
    inert(cssText).replace(IMAGE_SELECTOR, "canvas").replaceAll(":root", "html"),
  );
  sheet.replaceSync([...senders, ON_PAPER].join("\n"));
  shadow.adoptedStyleSheets = [sheet];
  shadow.append(h("html", {}, copyOf(page.body)));
  return h("div", { class: "copy" }, h("div", {}, host));
}

/** @param {Summary | Message} message */
function files(message) {
  const listed = "text" in message ? message.attachments.filter(({ inline }) => !inline) : [];
  if (!listed.length) return null;
  const items = listed.map((file) => {
    const name = undirected(file.download_name);
    return h("li", {}, h("bdi", {}, name), h("span", { class: "faint" }, ` (${size(file.size)})`));
  });
  return h("footer", {}, h("strong", {}, "Attachments"), h("ul", {}, ...items));
}

/** @param {string} css */
const inert = (css) => css.replace(FETCHED, "none");

/** @param {Node} node @returns {Node | null} */
function copyOf(node) {
  if (node.nodeType === Node.TEXT_NODE) return new Text(node.textContent ?? "");
  if (node.nodeType !== Node.ELEMENT_NODE) return null;
  const original = /** @type {HTMLElement} */ (node);
  const name = original.localName;
  if (LEFT_OUT.test(name)) return null;
  if (original.classList.contains(MARK)) return new Text(original.textContent ?? "");
  const copy = document.createElement(/^[a-z\d]+$/.test(name) ? name : "span");
  for (const { name, value } of original.attributes) {
    if (KEPT_ATTRIBUTE.test(name)) copy.setAttribute(name, value);
  }
  copy.style.cssText = inert(original.style.cssText);
  if (original.classList.contains(QUOTE)) copy.style.removeProperty("display");
  if (name === "details") copy.setAttribute("open", "");
  const href = original.getAttribute("href") ?? "";
  if (name === "a" && /^(https?|mailto|tel):/i.test(href)) copy.setAttribute("href", href);
  if (name === "img") return picture(/** @type {HTMLImageElement} */ (original), copy);
  for (const child of original.childNodes) copy.append(copyOf(child) ?? "");
  return copy;
}

/**
 * Draws an image that has loaded, so that printing asks no host for it again.
 * @param {HTMLImageElement} image
 * @param {HTMLElement} blank its copy, without a source
 */
function picture(image, blank) {
  const { naturalWidth, naturalHeight } = image;
  if (!image.complete || !naturalWidth) return blank;
  const scale = Math.min(1, SHARPEST / Math.max(naturalWidth, naturalHeight));
  const canvas = h("canvas", {
    id: image.id || null,
    class: image.className,
    hidden: image.hasAttribute("hidden"),
    width: Math.ceil(scale * naturalWidth),
    height: Math.ceil(scale * naturalHeight),
  });
  canvas.getContext("2d")?.drawImage(image, 0, 0, canvas.width, canvas.height);
  const { style } = canvas;
  style.cssText = blank.style.cssText;
  const [, width, unit] = /^(\d+)(%?)/.exec(image.getAttribute("width") ?? "") ?? [];
  if (width) style.width ||= width + (unit || "px");
  style.cssFloat ||= image.getAttribute("align") ?? "";
  return canvas;
}
