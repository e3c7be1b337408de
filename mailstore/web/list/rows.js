// The rows that the page holds: one stretch of the list, around what is on screen.
//
// The stretch is always a single answer of the server, so its rows agree with each other and with
// the total. It is replaced, never added to, and one request is out at a time. That bounds memory
// and traffic however far or fast one scrolls.
//
// A change that the server has not yet confirmed lies over the stretch as an *edit*. Taking the
// edit away is all there is to rolling it back.

/** @import { Page } from "../api/types.js" */
/** @import { Listing, Row } from "../mail/listing.js" */

import { isProblem, Problem } from "../api/http.js";
import { getRows } from "../mail/listing.js";
import { coalesced } from "../pacing.js";

/** Rows fetched on either side of the screen, and how few may be left before the next fetch. */
export const MARGIN = 50;
const RESERVE = 20;
export const PAGE_LIMIT = 500;

/** @typedef {{first: number, last: number}} Range */
/** @typedef {(row: Row) => Row | null} Edit */

/** Some neighbouring rows of a list of `total`. */
export class Stretch {
  /** @param {number} position @param {Row[]} items @param {number} total */
  constructor(position, items, total) {
    this.position = position;
    this.items = items;
    this.total = total;
  }

  /** Whether these are all the rows that the list has. */
  get whole() {
    return this.items.length === this.total;
  }

  /** @param {number} position */
  at(position) {
    return this.items[position - this.position];
  }

  /** @param {string | undefined} id */
  find(id) {
    const index = this.items.findIndex((row) => row.id === id);
    return index < 0 ? undefined : this.position + index;
  }

  /**
   * Where a row of an earlier stretch now is, unless it has left or, being a conversation with a
   * new message, has moved to another date.
   * @param {Row | undefined} row
   */
  follow(row) {
    const position = this.find(row?.id);
    return position !== undefined && this.at(position)?.date === row?.date ? position : undefined;
  }
}

export class Rows {
  /** @type {Set<Edit>} */
  #edits = new Set();
  /** Confirmed edits. They stay until a page asked for after their confirmation has come. */
  #settled = /** @type {Edit[]} */ ([]);
  /** @type {Range | undefined} */
  #asked;
  /** @type {{label: string, arrive: (position: number) => void} | null} */
  #sought = null;
  #stale = false;
  #closed = false;
  #viewer;

  /**
   * @param {Listing} listing
   * @param {Page<Row>} page
   * @param {object} viewer
   * @param {() => Range} viewer.range the rows on screen
   * @param {(old: Stretch) => void} viewer.changed
   * @param {(problem: Problem) => void} viewer.failed
   */
  constructor(listing, page, viewer) {
    this.listing = listing;
    this.page = page;
    this.#viewer = viewer;
    this.stretch = this.#edited();
  }

  close() {
    this.#closed = true;
  }

  /** Fetches rows if the screen has come near the end of those held. */
  supply() {
    if (this.#short()) this.#load();
  }

  /** Fetches the rows again, for the mailbox has changed. */
  refresh() {
    this.#stale = true;
    return this.#load();
  }

  /**
   * Fetches the rows around the first of a date, a letter or a size, in place of those on screen.
   * @param {string} label as the API's `seek` takes it
   * @param {(position: number) => void} arrive has to bring that row on screen
   */
  seek(label, arrive) {
    this.#sought = { label, arrive };
    return this.refresh();
  }

  /** The user has gone elsewhere meanwhile. */
  stopSeeking() {
    this.#sought = null;
  }

  /**
   * Shows `edit` at once, and until `work` has failed or its outcome has been fetched.
   * @template T
   * @param {Edit} edit
   * @param {() => Promise<T>} work
   */
  async whileEditing(edit, work) {
    this.#edits.add(edit);
    this.#publish();
    try {
      const result = await work();
      this.#settled.push(edit);
      return result;
    } catch (error) {
      this.#edits.delete(edit);
      this.#publish();
      throw error;
    } finally {
      this.refresh();
    }
  }

  #load = coalesced(async () => {
    if (this.#closed || !(this.#stale || this.#short())) return;
    const settled = this.#settled.length;
    const sought = this.#sought;
    this.#stale = false;
    try {
      this.page = await (sought ? this.#fetchAround(sought.label) : this.#fetch());
    } catch (error) {
      if (sought === this.#sought) this.stopSeeking();
      if (!(error instanceof Problem)) throw error;
      if (!this.#closed) this.#viewer.failed(error);
      return;
    }
    for (const edit of this.#settled.splice(0, settled)) this.#edits.delete(edit);
    this.#publish();
    if (this.#closed || !sought || sought !== this.#sought) return;
    this.stopSeeking();
    sought.arrive(this.page.anchor_position ?? 0);
  });

  /** @param {string} seek */
  #fetchAround(seek) {
    this.#asked = undefined;
    const { first, last } = this.#viewer.range();
    const limit = Math.min(PAGE_LIMIT, last - first + 2 * MARGIN);
    return getRows(this.listing, { seek, anchor_offset: -MARGIN, limit });
  }

  #short() {
    const { first, last } = this.#viewer.range();
    const { position, items, total } = this.stretch;
    const end = position + items.length;
    // Whatever the last answer lacked, asking the same again would not bring it.
    if (first === this.#asked?.first && last === this.#asked.last) return false;
    return position > Math.max(0, first - RESERVE) || end < Math.min(total, last + RESERVE);
  }

  async #fetch() {
    this.#asked = this.#viewer.range();
    const { first, last } = this.#asked;
    const start = Math.max(0, first - MARGIN);
    const limit = Math.min(PAGE_LIMIT, last - start + MARGIN);
    const shown = this.stretch.items.filter((_, index) => {
      const position = this.stretch.position + index;
      return first <= position && position <= last;
    });
    const page = await getRows(this.listing, { position: start, limit });
    const fetched = new Stretch(page.position, page.items, page.total);
    const anchor = shown[0];
    const found = shown.some((row) => fetched.follow(row) !== undefined);
    if (found || !anchor || first === 0 || page.total === 0) return page;

    // So much came or went above the screen that its rows are no longer near their position.
    try {
      const where = { anchor: anchor.id, anchor_offset: -MARGIN, limit };
      const around = await getRows(this.listing, where);
      return around.items.some(({ id, date }) => id === anchor.id && date === anchor.date)
        ? around
        : page;
    } catch (error) {
      if (isProblem(error, "anchor_not_found")) return page;
      throw error;
    }
  }

  #publish() {
    const old = this.stretch;
    this.stretch = this.#edited();
    if (!this.#closed) this.#viewer.changed(old);
  }

  #edited() {
    const { position, items, total, next } = this.page;
    let rows = items;
    for (const edit of this.#edits) rows = rows.map(edit).filter((row) => row !== null);
    // The total of a search may be only an upper bound, until its last page is reached.
    const exact = next === null && items.length ? position + items.length : total;
    return new Stretch(position, rows, exact - (items.length - rows.length));
  }
}
