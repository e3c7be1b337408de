// HTML mail. Three things stand between it and the client: the server's sanitiser, the document's
// own content security policy, and this sandbox, which never allows scripts or forms. The frame
// shares our origin only so that its inline images get the cookie and the client can work in it.

import { online } from "../api/connection.js";
import { Problem } from "../api/http.js";
import { getMessage, htmlUrl } from "../api/mailbox.js";
import { button } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { keepFitted } from "./fitting.js";
import { closingQuote } from "./quotes.js";
import { announce, quoteToggle, reveal, writeOnClick } from "./showing.js";
import { textBody } from "./text.js";

const SANDBOX = "allow-same-origin allow-popups allow-popups-to-escape-sandbox";
/** Conditions of a media query. */
const [ALWAYS, NEVER] = ["(min-width: 0)", "(max-width: 0)"];

/**
 * @param {string} id
 * @param {boolean} remote whether to load images from other hosts
 * @param {string} [attachment] the id of an attached message, to show that one
 * @param {boolean} [reply] whether to fold what it quotes
 */
export function htmlBody(id, remote, attachment, reply = false) {
  const frame = messageFrame(id, remote, attachment);
  const element = h("div", { class: "html", "aria-busy": true }, frame);
  // A body that replaces another, to load its images, keeps the reader's place.
  const former = shownFrame(id, attachment);
  const unfolded = Boolean(former?.parentElement?.querySelector("[aria-expanded=true]"));
  frame.style.height = former?.style.height ?? "";

  const show = (/** @type {Document} */ page) => {
    element.ariaBusy = null;
    putOnWhite(page);
    const fit = keepFitted(frame, page);
    listenIn(frame, page, fit);
    const quote = reply && closingQuote(page.body);
    if (quote) {
      const fold = (/** @type {boolean} */ shown) => {
        quote.style.setProperty("display", shown ? "" : "none", "important");
        fit();
      };
      element.append(quoteToggle(quote, fold, unfolded));
    }
    announce(element);
  };

  const load = async (again = false) => {
    while (frame.nextSibling) frame.nextSibling.remove();
    frame.hidden = false;
    if (again) frame.setAttribute("src", frame.src);
    const page = await parsed(frame);
    if (page) return show(page);
    frame.hidden = true;
    // A frame cannot say what went wrong, or wait for a new sign-in. A request can.
    try {
      const message = await getMessage(id);
      if (!again) return void load(true);
      if (attachment) return fail("This message did not load.");
      fail("The formatting did not load, so this is the plain text.");
      element.append(textBody(message.text, reply));
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      fail(error.code === "not_found" ? "This message no longer exists." : error.message);
      if (!online.value) online.nextChange().then(retry);
    }
  };
  const retry = async () => {
    if (element.querySelector(".strip") && element.isConnected) await load(true);
  };
  const fail = (/** @type {string} */ reason) => {
    element.ariaBusy = null;
    const words = h("span", { class: "grow" }, reason);
    element.append(h("p", { class: "strip", role: "alert" }, words, button("Try again", retry)));
  };
  load();
  return element;
}

/** @param {string} id @param {boolean} remote @param {string} [attachment] */
export function messageFrame(id, remote, attachment) {
  const src = htmlUrl(id, remote, attachment);
  return h("iframe", {
    title: "Message",
    sandbox: SANDBOX,
    src,
    "data-of": nameOf(id, attachment),
  });
}

/** The frame in which the reader shows a message. @param {string} id @param {string} [attachment] */
export function shownFrame(id, attachment) {
  return document.querySelector(
    /** @type {"iframe"} */ (`.reader iframe[data-of="${CSS.escape(nameOf(id, attachment))}"]`),
  );
}

const nameOf = (/** @type {string} */ id, attachment = "") => `${id}/${attachment}`;

/** A frame's document, if it is the message and no error. @param {HTMLIFrameElement | null} frame */
export function pageIn(frame) {
  const page = frame?.contentDocument;
  if (page?.contentType !== "text/html" || !page.body || page.readyState === "loading") return null;
  const [answer] = page.defaultView?.performance.getEntriesByType("navigation") ?? [];
  const { responseStatus = 200 } = /** @type {{responseStatus?: number}} */ (answer ?? {});
  return page.URL !== "about:blank" && responseStatus < 400 ? page : null;
}

/**
 * The frame's next document, or null if it fails. "load" waits for the slowest image, and no event
 * tells of a document before that, so this looks at every paint.
 * @param {HTMLIFrameElement} frame
 * @returns {Promise<Document | null>}
 */
export function parsed(frame) {
  const stale = pageIn(frame);
  return new Promise((resolve) => {
    let waiting = true;
    const end = () => {
      waiting = false;
      resolve(pageIn(frame));
    };
    const look = () => {
      if (!waiting || !frame.isConnected) return;
      if ((pageIn(frame) ?? stale) === stale) requestAnimationFrame(look);
      else end();
    };
    frame.addEventListener("load", end, { once: true });
    requestAnimationFrame(look);
  });
}

/** The frame is white in both themes, so a sender's colours for a dark one would be unreadable. */
function putOnWhite(/** @type {Document} */ page) {
  for (const { style } of [page.documentElement, page.body]) {
    style.setProperty("color-scheme", "only light", "important");
  }
  for (const { sheet } of page.querySelectorAll("style")) chooseLight(sheet ?? {});
  // A remote image that was left out keeps its room, without the outline of a broken one.
  for (const image of page.images) {
    if (!image.src && !image.srcset && !image.alt) image.style.visibility = "hidden";
  }
}

/** @param {{cssRules?: CSSRuleList, media?: MediaList}} group a style sheet, or a rule in one */
function chooseLight({ cssRules, media }) {
  if (media?.mediaText.includes("prefers-color-scheme")) {
    media.mediaText = media.mediaText
      .replaceAll("(prefers-color-scheme: dark)", NEVER)
      .replaceAll("(prefers-color-scheme: light)", ALWAYS);
  }
  for (const rule of cssRules ?? []) chooseLight(/** @type {CSSMediaRule} */ (rule));
}

/**
 * Makes the message's links work, and passes its keys on to the client.
 * @param {HTMLIFrameElement} frame
 * @param {Document} page
 * @param {() => void} fit
 */
function listenIn(frame, page, fit) {
  page.addEventListener("keydown", (event) => {
    const pressing = event.key === " " && page.activeElement?.localName === "summary";
    if (pressing || frame.dispatchEvent(new KeyboardEvent("keydown", event))) return;
    event.preventDefault();
  });
  page.addEventListener("click", writeOnClick);
  page.addEventListener("click", (event) => {
    const clicked = /** @type {Element} */ (event.target);
    // After a click with the pointer, Space is for the next page.
    if (event.detail) clicked.closest("summary")?.blur();
    const href = clicked.closest("a")?.getAttribute("href");
    if (!href?.startsWith("#")) return;
    event.preventDefault();
    const target = anchor(page, href.slice(1));
    if (!target) return;
    reveal(target);
    fit();
    target.scrollIntoView();
    // The keyboard goes on from there.
    if (!target.hasAttribute("href")) target.tabIndex = -1;
    target.focus({ preventScroll: true });
  });
}

/** As HTML finds "the indicated part" of a document. @param {Document} page @param {string} fragment */
function anchor(page, fragment) {
  const named = (/** @type {string} */ name) =>
    page.getElementById(name) ?? page.getElementsByName(name)[0];
  const decoded = new URLSearchParams(`=${fragment}`).get("") ?? "";
  const top = /^(top)?$/i.test(fragment) ? page.body : undefined;
  return named(fragment) ?? named(decoded) ?? top;
}
