// Markup from elsewhere, made fit to edit, and the way back to the HTML of a message.
//
// It is parsed into a document that loads nothing, and what is on the lists here is copied out of
// it. The addresses of images are parked in `data-` attributes while they are in the editor, so
// that nothing is fetched, and are put back for the recipients.

/** @import { StyleFilter } from "./styles.js" */

import { windowOf } from "./frame.js";
import { mendOfficeMarkup } from "./office.js";
import { blending, cascade, copyStyle, faithful } from "./styles.js";

/** @param {string} names */
const setOf = (names) => new Set(names.split(/\s+/));

const TAGS = setOf(`a abbr address b bdi bdo big blockquote br caption center cite code col colgroup
  dd del div dl dt em font h1 h2 h3 h4 h5 h6 hr i img ins kbd li mark ol p pre q rp rt ruby s samp
  small span strike strong sub sup table tbody td tfoot th thead tr tt u ul var wbr`);
const BLOCKS = setOf(`article aside body details fieldset figcaption figure footer form header main
  nav section summary`);
/** These go with their content. Of any other element that is not listed, the content stays. */
const UNSEEN = setOf(`audio canvas datalist dialog iframe math noembed noframes noscript object
  script select style svg template textarea title video xml`);
const MEANING = setOf("alt border colspan dir lang reversed rowspan start title type");
const LOOK = setOf(`align bgcolor cellpadding cellspacing clear color face height hidden hspace
  nowrap size span valign vspace width`);
/** By these, mail apps know a quote or a signature. */
const MAIL_CLASS = /^(gmail_(quote|attr|signature)|moz-(cite-prefix|signature)|yahoo_quoted)$/;
const LINK = /^(https?:\/\/|mailto:|tel:)/i;
const PARKED = /^(https?:\/\/|cid:)/i;
const EMBEDDED = /^data:image\/(png|gif|jpeg|webp|avif|bmp);base64,[a-z\d+/=\s]+$/i;

export const QUOTE_STYLE = "margin:0 0 0 .8ex;border-left:1px solid #ccc;padding-left:1ex";

/**
 * @param {string} html
 * @param {Document} page that of a surface
 * @param {{pasted?: boolean}} [options] what is pasted takes on the look of the text around it
 * @returns {HTMLElement} whose children are the result
 */
export function sanitise(html, page, { pasted = false } = {}) {
  const source = new (windowOf(page).DOMParser)().parseFromString(html, "text/html");
  removeNames(source);
  mendOfficeMarkup(source);
  const styleOf = cascade(source, page);

  /** @param {Node} node @param {HTMLElement} into @param {boolean} keepsLines */
  const copy = (node, into, keepsLines) => {
    if (node.nodeType === Node.TEXT_NODE) return copyText(node.nodeValue ?? "", into, keepsLines);
    const element = /** @type {HTMLElement} */ (node);
    if (node.nodeType !== Node.ELEMENT_NODE || UNSEEN.has(element.localName)) return;
    const { localName } = element;
    const style = styleOf(element);
    if (pasted && (element.hidden || style.display === "none")) return;
    const tag = TAGS.has(localName) ? localName : BLOCKS.has(localName) && "div";
    const made = tag ? source.createElement(tag) : into;
    if (tag) {
      copyAttributes(element, made, pasted);
      copyStyles(style, made, pasted ? blending : faithful);
      if (tag !== "img" || !pasted || made.matches("[src], [data-src]")) into.append(made);
    }
    const { whiteSpace } = style;
    const lines = whiteSpace ? /^(pre|break)/.test(whiteSpace) : keepsLines;
    for (const child of element.childNodes) copy(child, made, lines);
  };
  const result = source.createElement("div");
  copy(source.body, result, false);
  return unwrapped(result);
}

/** The HTML of a message, from what `sanitise` gave or the editor holds. @param {Element} root */
export function serialise(root) {
  const copy = root.ownerDocument.implementation.createHTMLDocument("").importNode(root, true);
  for (const element of copy.querySelectorAll("[data-src], [data-background], [data-backdrop]")) {
    const { dataset, style } = /** @type {HTMLElement} */ (element);
    if (dataset.src) element.setAttribute("src", dataset.src);
    if (dataset.background) element.setAttribute("background", dataset.background);
    if (dataset.backdrop) style.backgroundImage = `url("${dataset.backdrop}")`;
    for (const name of Object.keys(dataset)) delete dataset[name];
  }
  for (const quote of copy.querySelectorAll("blockquote")) {
    if (!quote.hasAttribute("style")) quote.style.cssText = QUOTE_STYLE;
  }
  // As the editor shows them, or a screenshot would make the whole message as wide as itself.
  for (const image of copy.querySelectorAll("img")) {
    if (!image.closest(".gmail_quote")) image.style.maxWidth ||= "100%";
  }
  return `<div dir="auto">${copy.innerHTML}</div>`;
}

/** A name would hide the method of that name of its form or document. @param {Document} source */
function removeNames(source) {
  const named = "[name], button, fieldset, img, input, object, output, select, textarea";
  for (const element of Document.prototype.querySelectorAll.call(source, named)) {
    for (const name of ["name", "id"]) Element.prototype.removeAttribute.call(element, name);
  }
}

/** @param {string} text @param {HTMLElement} into @param {boolean} keepsLines */
function copyText(text, into, keepsLines) {
  if (!keepsLines) return into.append(text);
  text.split("\n").forEach((line, index) => {
    if (index) into.append(into.ownerDocument.createElement("br"));
    into.append(line.replace(/(?<=^| ) (?= )|(?<= ) /g, "\xa0"));
  });
}

/** @param {HTMLElement} from @param {HTMLElement} to @param {boolean} pasted */
function copyAttributes(from, to, pasted) {
  const isImage = to.localName === "img";
  for (const { name, value } of from.attributes) {
    if (MEANING.has(name) || (LOOK.has(name) && (!pasted || isImage))) to.setAttribute(name, value);
  }
  const classes = [...from.classList].filter((name) => MAIL_CLASS.test(name));
  if (classes.length && !pasted) to.className = classes.join(" ");
  const url = (/** @type {string} */ name) => from.getAttribute(name)?.trim() ?? "";
  if (to.localName === "a" && LINK.test(url("href"))) to.setAttribute("href", url("href"));
  if (!pasted && PARKED.test(url("background"))) to.dataset.background = url("background");
  if (!isImage) return;
  // One that was copied in an editor is parked already.
  const parked = [url("src"), url("data-src")].find((address) => PARKED.test(address));
  if (parked) to.dataset.src = parked;
  if (EMBEDDED.test(url("src"))) to.setAttribute("src", url("src"));
}

/** @param {CSSStyleDeclaration} style @param {HTMLElement} to @param {StyleFilter} allows */
function copyStyles(style, to, allows) {
  copyStyle(style, to.style, allows);
  const backdrop = /^url\("([^"\\]+)"\)$/.exec(style.backgroundImage)?.[1] ?? "";
  if (PARKED.test(backdrop) && allows("background-image", "")) to.dataset.backdrop = backdrop;
}

/**
 * Without the wrappers that say nothing, of which each save would add one.
 * @param {HTMLElement} root
 * @returns {HTMLElement}
 */
function unwrapped(root) {
  const only = /** @type {HTMLElement | null} */ (root.firstElementChild);
  const isAlone = [...root.childNodes].every(
    (node) => node === only || node.nodeValue?.trim() === "",
  );
  const isBare =
    only?.localName === "div" && only.attributes.length === (only.dir === "auto" ? 1 : 0);
  return only && isAlone && isBare ? unwrapped(only) : root;
}
