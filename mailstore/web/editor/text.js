// Plain text as markup. The other direction is the server's.

import { QUOTE_STYLE } from "./sanitise.js";

const OPEN_QUOTE = `<blockquote class="gmail_quote" type="cite" style="${QUOTE_STYLE}">`;
const DEEPEST = 20;

/** @param {string} text */
export const escaped = (text) => text.replace(/[&<>"]/g, (char) => `&#${char.charCodeAt(0)};`);

/** In the markup that Gmail, Apple Mail and Thunderbird fold. @param {string} html */
export const quoted = (html) => `${OPEN_QUOTE}${html}</blockquote>`;

/** A block for each line, which finds its own direction. @param {string} text */
export const linesAsHtml = (text) => text.split(/\r?\n/).map(lineAsHtml).join("");

/** The same, with `>` read as quoting. @param {string} text */
export function textAsHtml(text) {
  let depth = 0;
  const nest = (/** @type {number} */ to) => {
    const by = to - depth;
    depth = to;
    return by > 0 ? OPEN_QUOTE.repeat(by) : "</blockquote>".repeat(-by);
  };
  const lines = text.split(/\r?\n/).map((line) => {
    const marks = line.match(new RegExp(`^(> ?){0,${DEEPEST}}`))?.[0] ?? "";
    return nest(marks.replaceAll(" ", "").length) + lineAsHtml(line.slice(marks.length));
  });
  return lines.join("") + nest(0);
}

/** @param {string} line */
function lineAsHtml(line) {
  const spaced = escaped(line)
    .replaceAll("\t", "    ")
    .replace(/^ | (?= |$)/g, "&nbsp;");
  return `<div dir="auto">${spaced || "<br>"}</div>`;
}
