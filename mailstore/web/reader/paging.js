// Scrolling the reader. A frame keeps its keys to itself and a clicked button takes Space for
// another click, so the browser's own paging is not enough.

const PAGE = 0.85;
const LINE = 0.06;
/** How many screens each key scrolls by. @type {Record<string, number>} */
const SCREENS = {
  " ": PAGE,
  PageDown: PAGE,
  PageUp: -PAGE,
  ArrowDown: LINE,
  ArrowUp: -LINE,
  End: 1e4,
  Home: -1e4,
};

/** @param {HTMLElement} sheet */
export function listenToPaging(sheet) {
  sheet.addEventListener("keydown", (event) => {
    const { key, target, shiftKey, ctrlKey, metaKey, altKey } = event;
    const screens = SCREENS[key];
    // With Shift, the other keys select text.
    if (!screens || ctrlKey || metaKey || altKey || (shiftKey && key !== " ")) return;
    if (!(target instanceof Element) || !target.matches(".sheet, .card, .html iframe, a")) return;
    event.preventDefault();
    sheet.scrollBy({ top: (shiftKey ? -screens : screens) * sheet.clientHeight });
  });
  sheet.addEventListener("click", ({ target, detail }) => {
    if (!detail || !(target instanceof Element)) return;
    if (!target.closest(".line, .fold, .quote-toggle, summary, .heading .link")) return;
    /** @type {HTMLElement} */
    const holder = document.activeElement?.closest(".card") ?? sheet;
    holder.focus({ preventScroll: true });
  });
}

/** @param {HTMLElement} sheet @param {number} pages */
export function turnPage(sheet, pages) {
  sheet.scrollBy({ top: PAGE * pages * sheet.clientHeight });
}

/** Brings a match to the middle, unless it is in view. @param {HTMLElement} sheet @param {Element} match */
export function scrollToMatch(sheet, match) {
  const frame = match.ownerDocument.defaultView?.frameElement;
  const top = match.getBoundingClientRect().top + (frame?.getBoundingClientRect().top ?? 0);
  const screens = (top - sheet.getBoundingClientRect().top) / sheet.clientHeight;
  if (screens < 0 || screens > PAGE) match.scrollIntoView({ block: "center" });
}
