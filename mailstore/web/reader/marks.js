// A search's matches in the open message. The server says where they are, so that a mark means
// just what the search did.

/** @import { Message } from "../api/types.js" */

import { Problem, request } from "../api/http.js";
import { pageIn } from "./frame.js";
import { MARK, reveal } from "./showing.js";

/** @typedef {Pick<Message, "text" | "attachments">} Readable */

/** As many as the server takes. */
const MOST_CHARACTERS = 200_000;
/** A word runs on through these elements, and ends at any other. */
const INLINE =
  /^(a|abbr|b|bdi|bdo|big|cite|code|del|dfn|em|font|i|ins|kbd|mark|q|s|samp|small|span|strike|strong|sub|sup|time|tt|u|var|wbr)$/;
/** In a frame, the sender's styles would otherwise have a say. */
const LOOK = "all: unset; border-radius: 2px; background: #fde68a; color: #171b26";

/** Each body's latest search, so that a late answer marks nothing. @type {WeakMap<Element, object>} */
const latest = new WeakMap();

/**
 * Marks the matches in place of any earlier ones, and unfolds what hides them.
 * @param {HTMLElement} body
 * @param {string} q
 * @returns {Promise<Element | undefined>} the first that can be seen
 */
export async function markMatches(body, q) {
  const root = body.matches(".html") ? pageIn(body.querySelector("iframe"))?.body : body;
  if (!root) return;
  const turn = {};
  latest.set(body, turn);
  for (const mark of root.querySelectorAll(`.${MARK}`)) mark.replaceWith(...mark.childNodes);
  root.normalize();
  if (!q) return;
  const pieces = [...piecesOf(root)];
  const found = await rangesIn(
    pieces.map((piece) => piece?.data ?? " "),
    q,
  );
  if (latest.get(body) !== turn) return;
  // From the last, since a mark cuts its text node short.
  const marks = pieces.flatMap((piece, index) =>
    (found[index] ?? [])
      .toReversed()
      .flatMap(([start, end]) =>
        piece?.data.slice(start, end).trim() ? [wrap(piece, start, end)] : [],
      )
      .reverse(),
  );
  for (const mark of marks) {
    if (root !== body) mark.style.cssText = LOOK;
    reveal(mark);
  }
  // By then the frame has grown to hold what was unfolded.
  for (const _ of [1, 2]) await new Promise(requestAnimationFrame);
  return marks.find((mark) => mark.checkVisibility({ visibilityProperty: true }));
}

/** The ids of a conversation's messages whose text has a match. @param {string} thread @param {string} q */
export async function matchingIn(thread, q) {
  const query = { view: "full" };
  /** @type {{messages: Message[]} | undefined} */
  const whole = await request("GET", `/threads/${encodeURIComponent(thread)}`, { query }).catch(
    doWithout,
  );
  const messages = whole?.messages ?? [];
  const found = await haveMatches(messages, q);
  return messages.filter((_, index) => found[index]).map(({ id }) => id);
}

/** Of each, whether its text or an attached message has one. @param {Readable[]} messages @param {string} q */
export async function haveMatches(messages, q) {
  return (await rangesIn(messages.map(wholeText), q)).map((ranges) => ranges.length > 0);
}

/** @param {Readable} message @returns {string} */
function wholeText({ text, attachments }) {
  const attached = attachments.map(({ message }) => (message ? wholeText(message) : ""));
  return `${text}\n${attached.join("")}`;
}

/**
 * The text nodes in order, with null where a block begins or ends.
 * @param {Node} parent
 * @returns {Generator<Text | null>}
 */
function* piecesOf(parent) {
  for (const node of parent.childNodes) {
    const name = node.nodeName.toLowerCase();
    if (name === "#text") yield/** @type {Text} */ (node);
    else if (INLINE.test(name)) yield* piecesOf(node);
    else if (name !== "style") yield* [null, ...piecesOf(node), null];
  }
}

/**
 * Searches texts as one, and gives each its share of the matches, in UTF-16 units.
 * @param {string[]} texts
 * @param {string} q
 */
async function rangesIn(texts, q) {
  const text = texts.join("").slice(0, MOST_CHARACTERS).toWellFormed();
  /** @type {{ranges: [number, number][]} | undefined} */
  const answer = await request("POST", "/marks", { body: { q, text } }).catch(doWithout);
  let units = 0;
  const unitAt = [0];
  for (const character of text) {
    units += character.length;
    unitAt.push(units);
  }
  const ranges = (answer?.ranges ?? []).map(([from, to]) => ({
    from: unitAt[from] ?? 0,
    to: unitAt[to] ?? 0,
  }));
  let end = 0;
  return texts.map(({ length }) => {
    const start = end;
    end += length;
    return ranges
      .filter(({ from, to }) => from < end && to > start)
      .map(
        ({ from, to }) =>
          /** @type {const} */ ([Math.max(from, start) - start, Math.min(to, end) - start]),
      );
  });
}

/** @param {Text} node @param {number} start @param {number} end */
function wrap(node, start, end) {
  const range = node.ownerDocument.createRange();
  range.setStart(node, start);
  range.setEnd(node, end);
  const mark = Object.assign(node.ownerDocument.createElement("mark"), { className: MARK });
  range.surroundContents(mark);
  return mark;
}

/** Mail reads well enough unmarked, and the list says why a search failed. @param {unknown} error */
function doWithout(error) {
  if (!(error instanceof Problem)) throw error;
}
