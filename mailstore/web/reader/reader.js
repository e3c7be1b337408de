// The pane that shows the open conversation or message, and keeps it current.

/** @import { Summary } from "../api/types.js" */
/** @import { Target } from "../mail/targets.js" */

import { changes } from "../api/connection.js";
import { Problem } from "../api/http.js";
import { getMessage, getThread } from "../api/mailbox.js";
import { respond } from "../compose/composer.js";
import { list } from "../list/list.js";
import { closeReader, pivot, step } from "../list/navigation.js";
import { chip } from "../list/row.js";
import { markOpened } from "../mail/actions.js";
import { collectionName, isBin } from "../mail/collections.js";
import { isIn, isUnsent, messageRow } from "../mail/listing.js";
import { go, place } from "../mail/place.js";
import { needs } from "../mail/rights.js";
import { reading } from "../mail/targets.js";
import { toolbar } from "../mail/toolbar.js";
import { coalesced } from "../pacing.js";
import { blank, button, iconButton } from "../ui/controls.js";
import { arrange, clamp, fill, h, refill } from "../ui/dom.js";
import { counted, subjectOf } from "../ui/format.js";
import { Card } from "./card.js";
import { listenToPaging, scrollToMatch, turnPage } from "./paging.js";
import { listenToPrinting, printMessages } from "./printing.js";
import { SHOWN } from "./showing.js";

/** Unread messages past this many stay folded, for each costs a request. */
const MOST_UNFOLDED = 20;

const bar = h("div", { class: "bar" });
const heading = h("div", { class: "heading" });
const stack = h("div", { class: "cards" });
const replies = h("div", { class: "replies", ...needs("send") });
const sheet = h("div", { class: "sheet", tabindex: 0, role: "group", "aria-label": "Messages" });

/** @type {Card[]} */
let cards = [];
/** What they are the cards of. */
let shown = "";
/** Whether the reader is still to be taken to a search's first match. */
let seeking = false;

export function readerPane() {
  const pane = h("section", { class: "reader", "aria-label": "Reader" }, bar, sheet);
  place.watch(({ thread, message }) => {
    pane.hidden = !thread && !message;
    // Until the next one is there, no key may act on the last.
    if (opened() !== shown) reading.set(null);
    if (pane.hidden) clear();
    else load();
  });
  changes.listen(load);
  reading.watch(drawBar);
  place.listen((now, before) => now.q !== before.q && opened() === shown && markAgain());
  sheet.addEventListener(SHOWN, ({ target }) => place.value.q && mark(target));
  listenToPaging(sheet);
  listenToPrinting(openMessages);
  return pane;
}

/** The message that a reply is to: the one with the focus, else the last that was sent. */
export function focusedCard() {
  const focused = cards.find(({ element }) => element.contains(document.activeElement));
  return reading.value ? (focused ?? lastCard()) : undefined;
}

/** Opens the next or the previous message of the conversation. @param {number} by */
export function stepCard(by) {
  const from = cards.indexOf(/** @type {Card} */ (focusedCard()));
  const card = cards[clamp(from + by, 0, cards.length - 1)];
  card?.element.focus();
  return card?.fold(false);
}

/** @param {boolean} folded */
export function foldAll(folded) {
  for (const card of cards) card.fold(folded);
}

/** @param {number} screens */
export function scrollReader(screens) {
  turnPage(sheet, screens);
}

const printOpen = () => printMessages(openMessages());

const openMessages = () => (reading.value ? cards.map(({ fullest }) => fullest) : []);

const opened = () => `${place.value.thread} ${place.value.message}`.trimEnd();

const lastCard = () => cards.findLast(({ summary }) => !isUnsent(summary));

function clear() {
  cards = [];
  shown = "";
  sheet.replaceChildren();
}

const load = coalesced(async () => {
  const wanted = opened();
  if (!wanted) return;
  const { thread, message } = place.value;
  const fresh = wanted !== shown;
  try {
    if (thread) {
      const { messages } = await getThread(thread);
      if (wanted === opened()) show(listed(messages), 0);
      return;
    }
    const summary = (!fresh && cards[0]?.summary) || (await getMessage(message));
    if (fresh && wanted === opened()) show([summary], 0);
    const { messages } = await getThread(summary.thread_id);
    const current = messages.find(({ id }) => id === message);
    if (!current) throw new Problem("not_found", "This message no longer exists.");
    if (wanted === opened()) show([current], messages.length);
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    // What is being read stays while the connection is away.
    if (wanted === opened() && (fresh || error.code === "not_found")) showProblem(error);
  }
});

/** Spam and trash show only from those folders, unless nothing else is left. */
function listed(/** @type {Summary[]} */ messages) {
  const { collection, message } = place.value;
  const kept = messages.filter(
    ({ id, folder }) =>
      id === message || (isBin(collection) ? folder === collection : !isBin(folder)),
  );
  return kept.length ? kept : messages;
}

/**
 * @param {Summary[]} messages
 * @param {number} inThread how many its conversation has, when a message is shown alone
 */
function show(messages, inThread) {
  const fresh = opened() !== shown;
  if (fresh) seeking = true;
  const known = new Map(fresh ? [] : cards.map((card) => [card.summary.id, card]));
  cards = messages.map((summary) =>
    Object.assign(known.get(summary.id) ?? new Card(summary), { summary }),
  );
  shown = opened();
  reading.set(targetOf(messages));
  drawHeading(messages, inThread);
  drawReplies();
  arrange(
    stack,
    cards.map(({ element }) => element),
  );
  arrange(sheet, [heading, stack, replies]);

  const added = cards.filter(({ summary }) => !known.has(summary.id));
  const scheduled = cards.findLast(({ summary }) => summary.send_at);
  const chosen = place.value.message || (scheduled ?? lastCard() ?? cards.at(-1))?.summary.id;
  const unread = added.filter(({ summary }) => !summary.seen);
  const unfolded = added.filter(
    (card) => card.summary.id === chosen || unread.slice(0, MOST_UNFOLDED).includes(card),
  );
  const loaded = Promise.all(unfolded.map((card) => card.fold(false)));
  if (fresh) arriveAt(unfolded[0], loaded);
  if (fresh) unfoldMatching();
  if (unread.length && reading.value && document.visibilityState === "visible") {
    markOpened(reading.value);
  }
}

/** @param {Card | undefined} card @param {Promise<unknown>} loaded */
async function arriveAt(card, loaded) {
  sheet.scrollTop = 0;
  if (!list.visible) sheet.focus();
  await loaded;
  const far = card && card.element.offsetTop > sheet.clientHeight / 2;
  if (far && card.element.isConnected && !sheet.scrollTop) card.element.scrollIntoView();
}

/** Marks the search's matches in a message's body. @param {unknown} body */
async function mark(body) {
  if (!(body instanceof HTMLElement)) return;
  const { markMatches } = await import("./marks.js");
  const first = await markMatches(body, place.value.q);
  const chosen = cards.find(({ summary }) => summary.id === place.value.message);
  if (!first || !seeking || !(chosen?.element ?? sheet).contains(body)) return;
  seeking = false;
  scrollToMatch(sheet, first);
}

function markAgain() {
  seeking = true;
  for (const body of sheet.querySelectorAll(".text, .html")) mark(body);
  unfoldMatching();
}

async function unfoldMatching() {
  const { q, thread } = place.value;
  if (!q || !thread) return;
  const { matchingIn } = await import("./marks.js");
  const ids = (await matchingIn(thread, q)).slice(0, MOST_UNFOLDED);
  for (const card of cards) if (ids.includes(card.summary.id)) card.fold(false);
}

/** @param {Summary[]} messages @returns {Target} */
function targetOf(messages) {
  const { thread, collection } = place.value;
  const rows = messages.map(messageRow);
  const last = rows.at(-1);
  const bin = rows.every((row) => row.folders.every(isBin)) ? last?.folders[0] : undefined;
  const within = bin ?? (rows.some((row) => isIn(row, collection)) ? collection : "all");
  if (!thread || !last) return { threads: false, rows, in: within, q: "" };
  const tags = [...new Set(rows.flatMap((row) => row.tags))];
  const folders = [...new Set(rows.flatMap((row) => row.folders))];
  const starred = rows.some((row) => row.starred);
  const whole = { ...last, id: last.thread, tags, folders, starred };
  return { threads: true, rows: [whole], messages: rows, in: within, q: "" };
}

/** @param {Problem} problem */
function showProblem({ code, message }) {
  clear();
  reading.set(null);
  const notice =
    code === "not_found"
      ? blank("help", "This mail no longer exists")
      : blank("offline", "This mail did not load", h("p", {}, message), button("Try again", load));
  fill(sheet, notice);
}

function drawBar() {
  // The buttons stay while the next message loads, so that they do not blink.
  if (!reading.value && shown) return;
  refill(
    bar,
    iconButton("back", "Back to the list", closeReader),
    reading.value && toolbar(() => reading.value),
    h("span", { class: "grow" }),
    reading.value && iconButton("print", "Print", printOpen, { class: "icon-button print" }),
    iconButton("up", "Previous", () => step(-1), { class: "icon-button step" }),
    iconButton("down", "Next", () => step(1), { class: "icon-button step" }),
  );
}

/** @param {Summary[]} messages @param {number} inThread */
function drawHeading(messages, inThread) {
  const folders = new Set(messages.map(({ folder }) => folder));
  const tags = reading.value?.rows[0]?.tags.filter(collectionName) ?? [];
  const subject = h(
    "button",
    { type: "button", title: "Show all with this subject", dir: "auto", "data-key": "subject" },
    subjectOf(messages[0] ?? { subject: "" }),
  );
  subject.addEventListener("click", () => pivot("subject", pivotal()));
  const widen = () => go({ thread: cards[0]?.summary.thread_id });
  const link = { class: "link" };
  refill(
    heading,
    h("h2", {}, subject),
    h(
      "div",
      { class: "chips" },
      ...[...folders].map((id) => chip(id, false)),
      ...tags.map((id) => chip(id, true)),
      inThread > 1 &&
        button(`Show the conversation (${counted(inThread, "message")})`, widen, link),
      messages.length > 2 && button(`Unfold all ${messages.length}`, () => foldAll(false), link),
    ),
  );
}

/** The message that stands for what is open: its newest in the list. */
function pivotal() {
  const messages = cards.map(({ summary }) => summary);
  const listed = messages.findLast((message) => isIn(messageRow(message), place.value.collection));
  return listed ?? messages.at(-1);
}

function drawReplies() {
  /** @param {import("../compose/responses.js").Kind} kind */
  const answer = (kind) => () => respond(kind, lastCard()?.fullest);
  const buttons = [
    button("Reply", answer("reply"), {}, "reply"),
    button("Reply all", answer("replyAll"), {}, "replyAll"),
    button("Forward", answer("forward"), {}, "forward"),
  ];
  refill(replies, ...(lastCard() ? buttons : []));
}
