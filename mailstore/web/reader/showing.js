// What plain and HTML bodies have in common: folded quotations, links to addresses, and an event.

import { may } from "../mail/rights.js";
import { iconButton } from "../ui/controls.js";

/** Bubbles from a body once its words are there. */
export const SHOWN = "bodyshown";
const REVEAL = "reveal";
/** The class of a folded quotation, which print shows all the same. */
export const QUOTE = "mailstore-quote";
/** The class of a search's mark, which print leaves out. */
export const MARK = "mailstore-mark";

/** @param {Element} body */
export function announce(body) {
  body.dispatchEvent(new Event(SHOWN, { bubbles: true }));
}

/**
 * Folds a quotation away, and gives the button that unfolds it.
 * @param {HTMLElement} quote
 * @param {(shown: boolean) => void} show
 * @param {boolean} [unfolded] at first
 */
export function quoteToggle(quote, show, unfolded = false) {
  const unfold = (/** @type {boolean} */ shown) => {
    toggle.ariaExpanded = String(shown);
    show(shown);
  };
  const flip = () => unfold(toggle.ariaExpanded !== "true");
  const toggle = iconButton("more", "Quoted text", flip, { class: "quote-toggle" });
  quote.classList.add(QUOTE);
  quote.addEventListener(REVEAL, () => unfold(true));
  unfold(unfolded);
  return toggle;
}

/** Unfolds whatever hides a part of a body. @param {Element} element */
export function reveal(element) {
  for (let at = element; at.parentElement; at = at.parentElement) {
    if (at.localName !== "summary" && at.parentElement.localName === "details") {
      at.parentElement.toggleAttribute("open", true);
    }
  }
  element.dispatchEvent(new Event(REVEAL, { bubbles: true }));
}

/** A click on an address begins a message here, if the user may send one. @param {Event} event */
export async function writeOnClick(event) {
  const link = /** @type {Element} */ (event.target).closest('a[href^="mailto:" i]');
  if (!link || !may("send")) return;
  event.preventDefault();
  const { composeMailto } = await import("../compose/composer.js");
  composeMailto(link.getAttribute("href") ?? "");
}
