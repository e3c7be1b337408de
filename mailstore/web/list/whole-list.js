// A ticked list that is longer than the page holds. It means the rows that the list had at one
// state, which only the server knows all of. To draw a row's tick, the page asks what has changed
// since: a row that has not was there. Any other that it had not seen is unticked, and spared.

/** @import { Row } from "../mail/listing.js" */
/** @import { Rows } from "./rows.js" */

import { getChanges } from "../api/mailbox.js";

export class WholeList {
  /** The rows known to have been in the list when it was ticked. @type {Map<string, Row>} */
  #listed = new Map();
  /** @type {Set<string>} */
  #spared = new Set();
  /** @type {Set<string>} */
  #created = new Set();
  /** @type {Set<string>} */
  #changed = new Set();
  /** The state up to which `#created` and `#changed` are known. */
  #known;
  #total;
  /** @type {"threads" | "messages"} */
  #kind;

  /** @param {Rows} rows */
  constructor({ listing, page, stretch }) {
    this.state = this.#known = page.state;
    this.asOf = page.as_of;
    this.#total = stretch.total;
    this.#kind = listing.threads ? "threads" : "messages";
    this.meet(stretch.items);
  }

  /** @param {string} id */
  has(id) {
    return this.#listed.has(id) && !this.#spared.has(id);
  }

  /** @param {string} id */
  spare(id) {
    this.#spared.add(id);
  }

  get count() {
    return this.#total - [...this.#spared].filter((id) => this.#listed.has(id)).length;
  }

  /** If not, `count` is an upper bound: mail has changed that may have been in the list. */
  get exact() {
    const placed = (/** @type {string} */ id) => this.#listed.has(id) || this.#created.has(id);
    return [...this.#changed, ...this.#spared].every(placed);
  }

  /** The ticked rows that may no longer be what they were. */
  get doubtful() {
    return [...this.#changed].flatMap((id) => (this.has(id) && this.#listed.get(id)) || []);
  }

  /**
   * The ids that the server must be told to leave alone. It knows of new mail by itself.
   * @param {Row[]} shown
   */
  exceptions(shown) {
    const unticked = shown.map(({ id }) => id).filter((id) => !this.has(id));
    return [...new Set([...this.#spared, ...unticked])].filter((id) => !this.#created.has(id));
  }

  /** Decides about those of the rows that it can without asking. @param {Row[]} rows */
  meet(rows) {
    this.#decide(rows.filter(({ state }) => state === this.#known));
  }

  /** Decides about all of the rows. @param {Row[]} rows */
  async catchUp(rows) {
    for (let more = rows.some(({ state }) => state !== this.#known); more; ) {
      const news = await getChanges(this.#known);
      const { created, updated, destroyed } = news[this.#kind];
      for (const id of created) this.#created.add(id);
      for (const id of [...updated, ...destroyed]) this.#changed.add(id);
      this.#known = news.state;
      more = news.has_more;
    }
    this.#decide(rows);
  }

  /** @param {Row[]} rows */
  #decide(rows) {
    for (const row of rows) {
      if (this.#listed.has(row.id) || this.#created.has(row.id)) continue;
      if (this.#changed.has(row.id)) this.spare(row.id);
      else this.#listed.set(row.id, row);
    }
  }
}
