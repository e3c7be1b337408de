// A tick lasts as long as its row is what was ticked. It goes when the row leaves the list, moves
// to another folder or, being a conversation, gains or loses a message.

/** @import { Listing, Row } from "../mail/listing.js" */
/** @import { Stretch } from "./rows.js" */

import { isProblem, Problem } from "../api/http.js";
import { getRowsById, isIn } from "../mail/listing.js";
import { coalesced } from "../pacing.js";
import { toast } from "../ui/toast.js";
import { list } from "./list.js";
import { selection, tickedCount, tickNone } from "./selection.js";

export function watchTicks() {
  /** @type {Stretch | undefined} */
  let reviewed;
  list.moves.listen(() => {
    if (list.rows?.stretch === reviewed) return;
    reviewed = list.rows?.stretch;
    reviewTicks();
  });
}

/** Checks the ticks against the rows that are held at once, and the others with the server. */
export function reviewTicks() {
  if (!tickedCount()) return;
  if (!list.rows) return tickNone();
  const { stretch } = list.rows;
  const { rows, rest } = selection.value;
  rest?.meet(stretch.items);
  const held = (/** @type {Row} */ { id }) => stretch.whole || stretch.find(id) !== undefined;
  settle([...rows.values()].filter(held), stretch.items);
  reviewOthers();
}

const reviewOthers = coalesced(async () => {
  if (!list.rows) return;
  const { listing, page, stretch } = list.rows;
  const { rows, rest } = selection.value;
  try {
    await rest?.catchUp(stretch.items);
    const ticked = [...rows.values(), ...(rest?.doubtful ?? [])];
    const old = ticked.filter(({ state }) => state !== page.state);
    const unheld = old.filter(({ id }) => stretch.find(id) === undefined);
    const before = new Map(unheld.map((row) => [row.id, row]));
    const fetched = await getRowsById(listing, [...before.keys()]);
    const listed = fetched.filter((row) => staysIn(listing, before.get(row.id), row));
    if (rest === selection.value.rest) settle(old, [...stretch.items, ...listed]);
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    // Coming back online brings another review.
    if (isProblem(error, "offline") || rest !== selection.value.rest) return;
    tickNone();
    toast(`The selection could not be kept up to date. ${error.message}`, { failed: true });
  }
});

/**
 * @param {Row[]} ticked as they were
 * @param {Row[]} listed among them, those that are still in the list, as they are
 */
function settle(ticked, listed) {
  const { rest } = selection.value;
  const rows = new Map(selection.value.rows);
  const current = new Map(listed.map((row) => [row.id, row]));
  for (const old of ticked) {
    const now = current.get(old.id);
    const stands = now && mailOf(now) === mailOf(old);
    if (!stands) rest?.spare(old.id);
    if (rows.get(old.id) !== old) continue;
    if (stands) rows.set(old.id, now);
    else rows.delete(old.id);
  }
  selection.set({ ...selection.value, rows });
}

/**
 * Only the server knows what a search matches, but a message can leave it only by its marks.
 * @param {Listing} listing
 * @param {Row | undefined} old
 * @param {Row} now
 */
function staysIn({ in: collection, q, threads }, old, now) {
  if (!q) return threads || isIn(now, collection);
  return !/\b(is|in|label):/i.test(q) || (old && marksOf(old) === marksOf(now));
}

const mailOf = (/** @type {Row} */ row) => `${row.date} ${row.count} ${row.folders.toSorted()}`;

const marksOf = (/** @type {Row} */ row) => `${row.seen} ${row.starred} ${row.tags.toSorted()}`;
