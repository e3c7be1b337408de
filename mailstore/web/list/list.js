// The list: which rows are where on the screen, and the cursor. What a row looks like is in
// canvas.js and row.js, and what the user can do with one is in navigation.js and pane.js.

/** @import { Listing, Row } from "../mail/listing.js" */
/** @import { Spot } from "../mail/place.js" */
/** @import { Stretch } from "./rows.js" */

import { changes } from "../api/connection.js";
import { isProblem, Problem } from "../api/http.js";
import { getRows } from "../mail/listing.js";
import { coalesced } from "../pacing.js";
import { Signal } from "../signal.js";
import { clamp } from "../ui/dom.js";
import { report } from "../ui/toast.js";
import { MARGIN, PAGE_LIMIT, Rows } from "./rows.js";
import { Scroller } from "./scroller.js";

/**
 * The selected row.
 * @typedef {object} Cursor
 * @property {number} position
 * @property {Row} [row] missing until the rows at `position` have come
 * @property {{id: string, side: number}} [left] the row that it was put on, if that has left the
 *   list. The cursor is then on the row after it (1) or, at the end of the list, before it (-1).
 */

class List {
  /** Counts everything that calls for drawing the list again. */
  moves = new Signal(0);
  scroller = new Scroller(() => this.#moved());
  /** @type {Rows | null} */
  rows = null;
  /** @type {Cursor | null} */
  cursor = null;
  /** Why there are no rows. @type {Problem | null} */
  problem = null;
  loading = false;
  /** @type {{listing: Listing, spot: Spot | null} | null} */
  #wanted = null;

  constructor() {
    changes.listen(() => this.refresh());
  }

  /**
   * Shows another list. The old one stays until the new one is there, so nothing flashes.
   * @param {Listing} listing
   * @param {Spot | null} spot
   */
  show(listing, spot) {
    this.#wanted = { listing, spot };
    this.loading = true;
    this.#moved();
    return this.#open();
  }

  refresh() {
    if (this.problem && this.#wanted) this.show(this.#wanted.listing, this.#wanted.spot);
    else if (!this.loading) this.rows?.refresh();
  }

  /** Whether this is the list that is shown, or on its way. @param {Listing} listing */
  has(listing) {
    return JSON.stringify(listing) === JSON.stringify(this.#wanted?.listing);
  }

  /** On a narrow screen the reader covers it. */
  get visible() {
    return getComputedStyle(this.scroller.element).visibility === "visible";
  }

  /** How to come back to what is on screen. @returns {Spot | null} */
  spot() {
    if (!this.rows || this.loading) return null;
    const selected = this.cursorOnScreen();
    const position = selected?.position ?? this.scroller.range().first;
    // The top is a place of its own: coming back to it shows what has arrived meanwhile.
    const row = selected || this.scroller.top > 0 ? this.rows.stretch.at(position) : undefined;
    return { id: row?.id, position, y: this.scroller.yOf(position), selected: Boolean(selected) };
  }

  /** Moves the cursor, and the screen if it must. @param {number} to */
  select(to) {
    if (!this.rows?.stretch.total) return;
    const position = clamp(to, 0, this.rows.stretch.total - 1);
    this.cursor = { position, row: this.rows.stretch.at(position) };
    this.scroller.reveal(position);
  }

  /**
   * Moves the cursor by some rows; if it is out of sight, onto the screen.
   * @param {number} by
   * @param {string} [open] the row being read. If it has left, the count is from where it was.
   */
  step(by, open) {
    const top = Math.ceil(this.scroller.top / this.scroller.rowHeight);
    const from = this.cursorOnScreen();
    const taken = from?.left?.id === open && from?.left?.side === Math.sign(by) ? Math.sign(by) : 0;
    this.select(from ? from.position + by - taken : top);
  }

  /** The cursor's row, as soon as it is known. */
  async selected() {
    if (this.cursor && !this.cursor.row) await this.rows?.refresh();
    return this.cursor?.row;
  }

  #open = coalesced(async () => {
    const wanted = this.#wanted;
    if (!wanted || !this.loading) return;
    const seen = changes.value;
    const outcome = await this.#firstPage(wanted.listing, wanted.spot).catch((error) => {
      if (error instanceof Problem) return error;
      throw error;
    });
    if (wanted !== this.#wanted) return;
    this.rows?.close();
    this.rows = this.cursor = this.problem = null;
    this.loading = false;
    if (outcome instanceof Problem) {
      this.problem = outcome;
      this.scroller.resize(0, 0);
      return;
    }
    this.rows = new Rows(wanted.listing, outcome, {
      range: () => this.scroller.range(),
      changed: (old) => this.#keepStill(old),
      failed: (problem) => this.#failed(wanted.listing, problem),
    });
    this.#arrive(this.rows.stretch, wanted.spot);
    if (changes.value !== seen) this.refresh();
  });

  /** The rows stay, unless their folder or tag is gone. @param {Listing} listing @param {Problem} problem */
  #failed(listing, problem) {
    if (!isProblem(problem, "not_found")) return isProblem(problem, "offline") || report(problem);
    return this.loading || this.show(listing, this.spot());
  }

  /** @param {Listing} listing @param {Spot | null} spot */
  async #firstPage(listing, spot) {
    const { screenful, rowHeight } = this.scroller;
    const above = Math.max(0, Math.ceil((spot?.y ?? 0) / rowHeight)) + MARGIN;
    const limit = Math.min(PAGE_LIMIT, screenful + (spot ? 2 : 1) * MARGIN);
    if (spot?.id) {
      try {
        return await getRows(listing, { anchor: spot.id, anchor_offset: -above, limit });
      } catch (error) {
        if (!isProblem(error, "anchor_not_found") && !isProblem(error, "not_found")) throw error;
      }
    }
    return getRows(listing, { position: Math.max(0, (spot?.position ?? 0) - above), limit });
  }

  /** @param {Stretch} stretch @param {Spot | null} spot */
  #arrive(stretch, spot) {
    const found = stretch.find(spot?.id);
    if (spot?.selected && found !== undefined) {
      this.cursor = { position: found, row: stretch.at(found) };
    }
    this.scroller.total = stretch.total;
    this.scroller.place(found ?? spot?.position ?? 0, spot?.y);
  }

  /**
   * The rows have changed. Scrolls by as much as those on screen have moved, so that they stay.
   * @param {Stretch} old
   */
  #keepStill(old) {
    if (!this.rows) return;
    const { stretch } = this.rows;
    const { first, last } = this.scroller.range();
    const onScreen = Array.from({ length: last - first }, (_, index) => first + index);
    const shift =
      [this.cursorOnScreen()?.position ?? first, ...onScreen]
        .map((position) => (stretch.follow(old.at(position)) ?? Number.NaN) - position)
        .find(Number.isInteger) ?? 0;
    this.cursor = this.cursor && carried(this.cursor, old, stretch, shift);
    // At the very top, new mail is what one is waiting for.
    this.scroller.resize(stretch.total, this.scroller.top === 0 ? 0 : shift);
  }

  cursorOnScreen() {
    return this.cursor && this.scroller.shows(this.cursor.position) ? this.cursor : null;
  }

  #moved() {
    this.rows?.supply();
    this.moves.set(this.moves.value + 1);
  }
}

/**
 * The cursor follows its row. If the row has left the list, it goes to the one that came next.
 * @param {Cursor} cursor
 * @param {Stretch} old
 * @param {Stretch} now
 * @param {number} shift
 * @returns {Cursor | null}
 */
function carried(cursor, old, now, shift) {
  if (now.total === 0) return null;
  const found = now.find(cursor.row?.id);
  if (found !== undefined) return { ...cursor, position: found, row: now.at(found) };
  const position = clamp(cursor.position + shift, 0, now.total - 1);
  if (!now.at(position)) return { ...cursor, position };
  const later = cursor.row ? old.items.slice(Math.max(0, cursor.position - old.position)) : [];
  const next = later.map((row) => now.follow(row)).find((at) => at !== undefined);
  const heir = old.at(cursor.position) ? (next ?? position) : position;
  const id = cursor.left?.id ?? cursor.row?.id;
  const side = next === undefined && cursor.position + shift >= now.total ? -1 : 1;
  return { position: heir, row: now.at(heir), left: id ? { id, side } : undefined };
}

export const list = new List();
