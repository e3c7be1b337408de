// HTML mail. Three things stand between it and the client: the server's sanitiser, the document's
// own content security policy, and this sandbox, which never allows scripts or forms. The frame
// shares our origin only so that its inline images get the cookie and it can be measured.

import { htmlUrl } from "../api/mailbox.js";
import { h } from "../ui/dom.js";
import { quoteToggle } from "./text.js";

const SANDBOX = "allow-same-origin allow-popups allow-popups-to-escape-sandbox";
/** A wide layout is shrunk to fit, as long as it stays legible. */
const SMALLEST_ZOOM = 0.5;
const TALLEST = 100_000;

/**
 * @param {string} id
 * @param {boolean} remote whether to load images from other hosts
 * @param {string} [attachment] the id of an attached message, to show that one
 */
export function htmlBody(id, remote, attachment) {
  const src = htmlUrl(id, remote, attachment);
  const frame = h("iframe", { title: "Message", sandbox: SANDBOX, src });
  const element = h("div", { class: "html" }, frame);
  let width = 0;
  const observer = new ResizeObserver(() => {
    if (element.clientWidth !== width) requestAnimationFrame(() => fit(frame));
    width = element.clientWidth;
  });
  observer.observe(element);
  frame.addEventListener("load", () => {
    const body = frame.contentDocument?.body;
    if (!body) return;
    body.ownerDocument.addEventListener("keydown", (event) => {
      if (!frame.dispatchEvent(new KeyboardEvent("keydown", event))) event.preventDefault();
    });
    // A remote image that was left out keeps its room, without the outline of a broken one.
    for (const image of body.ownerDocument.images) {
      if (!image.src && !image.alt) image.style.visibility = "hidden";
    }
    const quote = closingQuote(body);
    const show = (/** @type {boolean} */ shown) => {
      quote?.style.setProperty("display", shown ? "" : "none");
      fit(frame);
    };
    element.querySelector("button")?.remove();
    if (quote) element.append(quoteToggle(show));
    fit(frame);
  });
  return element;
}

/** Makes the frame as high as its document. @param {HTMLIFrameElement} frame */
function fit(frame) {
  const root = frame.contentDocument?.documentElement;
  const box = frame.parentElement;
  if (!root || !box?.clientWidth) return;
  // The box keeps its height meanwhile, or the reader would lose its scroll position.
  box.style.minHeight = `${box.offsetHeight}px`;
  frame.style.height = "0";
  root.style.zoom = "";
  root.style.overflowY = "hidden";
  root.style.zoom = String(
    Math.max(SMALLEST_ZOOM, Math.min(1, box.clientWidth / root.scrollWidth)),
  );
  const scrollBar = root.scrollWidth > box.clientWidth ? 16 : 0;
  frame.style.height = `${Math.min(TALLEST, root.scrollHeight + scrollBar)}px`;
  box.style.minHeight = "";
}

/** The quotation that ends a reply, if there is text before it. @param {HTMLElement} body */
function closingQuote(body) {
  const quote = [...body.querySelectorAll("blockquote")].findLast(
    (element) => !element.parentElement?.closest("blockquote"),
  );
  if (!quote) return null;
  const range = body.ownerDocument.createRange();
  range.selectNodeContents(body);
  range.setEndBefore(quote);
  const before = range.toString().trim();
  range.selectNodeContents(body);
  range.setStartAfter(quote);
  // A reply introduces what it quotes with a colon. A newsletter's indented paragraph does not.
  return before.endsWith(":") && !range.toString().trim() ? quote : null;
}
