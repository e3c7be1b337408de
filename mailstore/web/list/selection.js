// The ticked rows. unticking.js keeps them true to the list.

/** @import { Row } from "../mail/listing.js" */

import { Problem } from "../api/http.js";
import { getRows } from "../mail/listing.js";
import { Signal } from "../signal.js";
import { number } from "../ui/format.js";
import { withProgress } from "../ui/toast.js";
import { list } from "./list.js";
import { PAGE_LIMIT } from "./rows.js";
import { WholeList } from "./whole-list.js";

const LONGEST_RANGE = 10_000;

/**
 * @typedef {object} Selection
 * @property {Map<string, Row>} rows those that the page can name, as it last saw them
 * @property {WholeList} [rest] the others of a long list
 * @property {boolean} [all] whether it began with "Select all"
 */

/** @type {Signal<Selection>} */
export const selection = new Signal({ rows: new Map() });

/** @param {Row} row */
export function isTicked({ id }) {
  const { rows, rest } = selection.value;
  return rows.has(id) || Boolean(rest?.has(id));
}

export function tickedCount() {
  const { rows, rest } = selection.value;
  return rows.size + (rest?.count ?? 0);
}

export function tickNone() {
  selection.set({ rows: new Map() });
}

/** While a list loads, the rows on screen are still those of the one before. */
export function tickAll() {
  if (!list.rows || list.loading) return;
  const { stretch, page } = list.rows;
  // A search that was not understood goes to the server, which refuses to change all it found.
  if (stretch.whole && !page.warnings && !page.cut_short) {
    selection.set({ rows: new Map(stretch.items.map((row) => [row.id, row])), all: true });
  } else selection.set({ rows: new Map(), rest: new WholeList(list.rows), all: true });
}

/** @param {Row[]} some @param {boolean} ticked */
export function tick(some, ticked) {
  if (list.loading) return;
  if (!tickedCount()) tickNone();
  const { rest } = selection.value;
  const rows = new Map(selection.value.rows);
  rest?.meet(some);
  for (const row of some) {
    if (ticked && isTicked(row)) continue;
    rest?.spare(row.id);
    if (ticked) rows.set(row.id, row);
    else rows.delete(row.id);
  }
  selection.set({ ...selection.value, rows });
}

/**
 * Ticks the rows between two positions, fetching them if they are not held.
 * @param {number} from
 * @param {number} to
 */
export async function tickRange(from, to) {
  if (!list.rows) return;
  const { listing, stretch } = list.rows;
  const first = Math.min(from, to);
  const total = Math.abs(to - from) + 1;
  if (stretch.at(from) && stretch.at(to)) {
    const start = first - stretch.position;
    return tick(stretch.items.slice(start, start + total), true);
  }
  if (total > LONGEST_RANGE) {
    const advice = "For more, search for them and select all.";
    throw new Problem(
      "too_large",
      `A range holds at most ${number(LONGEST_RANGE)} rows. ${advice}`,
    );
  }
  /** @type {Row[]} */
  const rows = [];
  await withProgress("Selecting", async (advance) => {
    /** @type {Record<string, string | number> | null} */
    let where = { position: first };
    while (where && rows.length < total) {
      const limit = Math.min(PAGE_LIMIT, total - rows.length);
      const page = await getRows(listing, { ...where, limit });
      rows.push(...page.items);
      advance({ done: rows.length, total });
      where = page.next ? { cursor: page.next } : null;
    }
  });
  if (list.has(listing)) tick(rows, true);
}
