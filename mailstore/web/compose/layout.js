// The parts of a message's body: the writer's words, the signature, and what is quoted or forwarded.

import { linesAsHtml, textAsHtml } from "../editor/text.js";

export const FORWARD_RULE = "---------- Forwarded message ----------";
/** What a reply quotes or a forward carries, with the lines that introduce it. */
export const QUOTED = ":scope > .gmail_quote";

const SIGNATURE = ".gmail_signature:not(.gmail_quote *)";
const NOT_OWN = `blockquote[type=cite], blockquote.gmail_quote, .gmail_attr, .gmail_signature,
  .moz-signature, .moz-cite-prefix, .gmail_quote:not(:has(> blockquote))`;
const QUOTE_START = new RegExp(`\\n\\n(?:On .* wrote:\\n>|${FORWARD_RULE})|$`);

/** @param {string} signature */
export const signed = (signature) => (signature ? `\n\n-- \n${signature}` : "");

/** With its signature marked as one. @param {string} text */
export function bodyAsHtml(text) {
  const end = text.search(QUOTE_START);
  const start = text.lastIndexOf("\n\n-- \n", end);
  if (start < 0) return textAsHtml(text);
  const rest = end < text.length ? textAsHtml(text.slice(end + 1)) : "";
  return textAsHtml(text.slice(0, start)) + signatureAsHtml(text.slice(start, end)) + rest;
}

/** @param {string} text @param {string} old @param {string} next */
export function textSignedAnew(text, old, next) {
  const end = text.search(QUOTE_START);
  const own = text.slice(0, end);
  if (!own.endsWith(signed(old))) return text;
  return own.slice(0, end - signed(old).length) + signed(next) + text.slice(end);
}

/**
 * @param {HTMLElement} root
 * @param {string} old
 * @param {string} next
 * @returns {boolean} false if the writer has changed or removed the old one, which then stands
 */
export function signAnew(root, old, next) {
  const letters = (/** @type {string | null} */ text) => text?.replace(/\s/g, "");
  const signature = root.querySelector(SIGNATURE);
  if (letters(signature?.textContent ?? "") !== letters(signed(old))) return false;
  const html = next && signatureAsHtml(signed(next));
  const quote = root.querySelector(QUOTED);
  gapAbove(signature)?.remove();
  if (signature) signature.outerHTML = html;
  else if (quote) (gapAbove(quote) ?? quote).insertAdjacentHTML("beforebegin", html);
  else root.insertAdjacentHTML("beforeend", html);
  return true;
}

/** @param {string} text */
export function ownWordsOfText(text) {
  const [unforwarded = ""] = text.split(FORWARD_RULE);
  return unforwarded
    .replace(/^-- \n(.+\n?)*/m, "")
    .replace(/^(On .* wrote:|>.*)$/gm, "")
    .trim();
}

/** @param {HTMLElement} root */
export function ownWordsOf(root) {
  const copy = root.ownerDocument.implementation.createHTMLDocument("").importNode(root, true);
  for (const part of copy.querySelectorAll(NOT_OWN)) part.remove();
  for (const line of copy.querySelectorAll("div, p, li, br, td")) line.before("\n");
  return ownWordsOfText(copy.textContent ?? "");
}

/** The empty line above it is the writer's to type in. @param {string} text as `signed` gives it */
const signatureAsHtml = (text) =>
  `${linesAsHtml("")}<div class="gmail_signature">${linesAsHtml(text.slice(2))}</div>`;

/** The empty line above `block`, unless it is the first. @param {Element | null} block */
function gapAbove(block) {
  const line = block?.previousElementSibling;
  return line?.previousSibling && !line.textContent && !line.querySelector("img") ? line : null;
}
