// Plain text, with its links made live and what it quotes set apart.

/** @import { Child } from "../ui/dom.js" */

import { h } from "../ui/dom.js";
import { runs } from "./quotes.js";
import { announce, quoteToggle, writeOnClick } from "./showing.js";

const LINK =
  /((?:https?:\/\/|mailto:(?=[\w%]))[^\s<>"]+|(?<![\p{L}\w.+'-])\w[\w.+'-]{0,63}@(?:[a-z\d-]{1,63}\.){1,8}[a-z]{2,63}(?![\p{L}\w-]))/iu;
const TRAILING = ".,;:!?'’”]";

/**
 * @param {string} text
 * @param {boolean} [reply] whether to fold what it quotes
 */
export function textBody(text, reply = false) {
  const children = runs(text, reply).map((run) => {
    const content = linked(run.text.replace(/^\n+/, "").trimEnd());
    if (!run.quoted) return h("div", {}, ...content);
    const quote = h("blockquote", {}, ...content);
    if (!run.folded) return quote;
    const toggle = quoteToggle(quote, (shown) => quote.toggleAttribute("hidden", !shown));
    return h("div", {}, toggle, quote);
  });
  const element = h("div", { class: "text", onclick: writeOnClick }, ...children);
  queueMicrotask(() => announce(element));
  return element;
}

/** @param {string} text @returns {Child[]} */
function linked(text) {
  return text.split(LINK).flatMap((part, index) => {
    if (index % 2 === 0) return [part];
    // The punctuation after an address belongs to the sentence.
    const closers = part.includes("(") ? TRAILING : `${TRAILING})`;
    let end = part.length;
    while (closers.includes(part.charAt(end - 1))) end--;
    const address = part.slice(0, end);
    const href = /^\w+:/.test(address) ? address : `mailto:${address}`;
    const link = h("a", { href, target: "_blank", rel: "noopener noreferrer" }, address);
    return [link, part.slice(end)];
  });
}
