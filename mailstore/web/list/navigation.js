// Ways to move about. Each changes the place, and says which row is to stay where on the screen.

/** @import { Sort, Summary } from "../api/types.js" */
/** @import { Listing, Row } from "../mail/listing.js" */
/** @import { Place, Spot } from "../mail/place.js" */

import { getThread } from "../api/mailbox.js";
import { editDraft } from "../compose/composer.js";
import { isBin } from "../mail/collections.js";
import { isIn, listingOf, messageRow } from "../mail/listing.js";
import { go, place, savedSpot, saveSpot, takeSpotsFrom, USUAL_ORDER } from "../mail/place.js";
import { may } from "../mail/rights.js";
import { debounced } from "../pacing.js";
import { conversations } from "../shell/preferences.js";
import { list } from "./list.js";
import { tickNone } from "./selection.js";

/** Makes the list follow the place, and the history entry follow the list. */
export function followPlace() {
  takeSpotsFrom(() => list.spot());
  list.moves.listen(debounced(100, saveSpot));
  place.watch((now) => {
    const listing = listingOf(now);
    const id = listing.threads ? now.thread : now.message;
    const position = list.rows?.stretch.find(id);
    if (!list.has(listing)) tickNone();
    else if (position !== undefined && !list.loading) return list.select(position);
    else if (!id || id === list.cursor?.row?.id) return;
    list.show(listing, savedSpot() ?? (id ? spotFor(id) : null));
  });
}

export const isReading = () => Boolean(place.value.thread || place.value.message);

/** The id of the row that stands for what is open, or "". */
export function openId() {
  const { thread, message } = place.value;
  return list.rows?.listing.threads ? thread : message;
}

/** Moves the cursor, and the reader with it. @param {number} by */
export function step(by) {
  list.step(by, openId());
  return readAlong();
}

/** @param {Row} row @param {{replace?: boolean}} [options] */
export function open(row, options) {
  if (row.draft && may("send")) return editDraft(row.draft);
  const threads = list.rows?.listing.threads;
  go({ thread: threads ? row.id : "", message: threads ? "" : row.id }, options);
}

export function closeReader() {
  if (isReading()) go({ thread: "", message: "" });
  list.scroller.element.focus();
}

/** If something is open, opens the cursor's row in its place. */
export async function readAlong() {
  const row = isReading() && (await list.selected());
  if (row && !(row.draft && may("send"))) open(row, { replace: true });
}

/**
 * Sorts by a column or, if it is the one already, the other way round.
 * @param {Sort} sort
 */
export async function sortBy(sort) {
  const flipped = place.value.order === "asc" ? "desc" : "asc";
  const order = sort === place.value.sort ? flipped : USUAL_ORDER[sort];
  go({ sort, order }, { spot: await cursorIn(listingOf({ ...place.value, sort, order })) });
}

export async function toggleConversations() {
  const byDate = place.value.sort === "date" ? {} : { sort: "date", order: "desc" };
  const next = /** @type {Place} */ ({ ...place.value, ...byDate });
  conversations.set(!list.rows?.listing.threads);
  go(next, { spot: await cursorIn(listingOf(next)) });
}

/**
 * Shows a message among all its kind: sorted so that they stand around it, and no longer narrowed
 * by a search.
 * @param {Sort} sort
 * @param {Summary} [message] by default that of the cursor's row
 */
export async function pivot(sort, message) {
  const row = message ? messageRow(message) : await cursorMessage();
  if (!row) return;
  const widest = row.folders.find(isBin) ?? "all";
  const collection = isIn(row, place.value.collection) ? place.value.collection : widest;
  const reader = list.visible ? {} : { thread: "", message: "" };
  const next = { ...place.value, ...reader, collection, sort, order: USUAL_ORDER[sort], q: "" };
  const spot = spotFor(row.id);
  if (list.has(listingOf(next))) list.show(listingOf(next), spot);
  go(next, { spot });
}

/** The cursor's row as a spot in another listing of the same mail. @param {Listing} listing */
async function cursorIn(listing) {
  const id = listing.threads ? list.cursor?.row?.thread : (await cursorMessage())?.id;
  return id ? spotFor(id) : null;
}

/** The message that the cursor's row stands for: of a conversation, its newest in this list. */
async function cursorMessage() {
  const row = list.cursor?.row;
  const listing = list.rows?.listing;
  if (!row || !listing?.threads) return row;
  const { messages } = await getThread(row.id);
  return messages.map(messageRow).findLast((message) => isIn(message, listing.in));
}

/** Selects a row, where the cursor is now if that is on screen. @param {string} id @returns {Spot} */
function spotFor(id) {
  const now = list.spot();
  return { id, position: 0, y: now?.selected ? now.y : list.scroller.height / 3, selected: true };
}
