// The scroll bar of the whole list, with landmarks along it and a label while it is dragged.
//
// The landmarks of a long list are samples, which say only where to draw a label. A click on a
// label asks the server for the first row that it names.

/** @import { Landmark } from "../api/types.js" */
/** @import { Listing, Row } from "../mail/listing.js" */
/** @import { Rows } from "./rows.js" */

import { Problem } from "../api/http.js";
import { getLandmarks } from "../api/mailbox.js";
import { coalesced } from "../pacing.js";
import { clamp, fill, h, set } from "../ui/dom.js";
import { month, nameOf, number, size, subjectOf } from "../ui/format.js";
import { list } from "./list.js";

const SHORTEST_THUMB = 32;
const LABEL_HEIGHT = 22;
/** The share by which the list must grow or shrink before its landmarks are visibly off. */
const DRIFT = 0.01;
/** How far a pointer may slip, in pixels, before a click on a label becomes a drag. */
const SLIP = 6;

export class Rail {
  #marks = h("div", { class: "landmarks", "aria-hidden": true });
  #thumb = h("div", { class: "thumb" });
  #bubble = h("div", { class: "bubble", "aria-hidden": true });
  /** @type {{rows: Rows | null, total: number, items: Landmark[]}} */
  #landmarks = { rows: null, total: 0, items: [] };
  /** What the marks were last laid out for. @type {unknown[]} */
  #laidOut = [];
  /** Where on the thumb it is held, while it is. @type {number | null} */
  #grip = null;
  /** Where a label was pressed, until the pointer leaves that spot. @type {number | null} */
  #pressed = null;

  /** @param {string} controls the id of the list */
  constructor(controls) {
    const aria = {
      role: "scrollbar",
      "aria-controls": controls,
      "aria-label": "Place in the list",
    };
    this.element = h("div", { class: "rail", ...aria }, this.#marks, this.#thumb, this.#bubble);
    set(this.element, {
      onpointerdown: (event) => this.#take(event),
      onpointermove: (event) => this.#drag(event),
      onlostpointercapture: () => this.#release(),
      onmousedown: (event) => event.preventDefault(),
    });
    const { scroller } = list;
    const wheel = (/** @type {WheelEvent} */ { deltaY }) =>
      scroller.scrollTo(scroller.top + deltaY);
    this.element.addEventListener("wheel", wheel, { passive: true });
  }

  draw() {
    const { top, end, total } = list.scroller;
    const { length, travel } = this.#geometry();
    const y = end ? (top / end) * travel : 0;
    this.element.classList.toggle("idle", end === 0);
    this.element.ariaValueNow = String(end ? Math.round((100 * top) / end) : 0);
    this.#thumb.style.height = `${length}px`;
    this.#thumb.style.transform = `translateY(${y}px)`;
    if (this.#grip !== null) this.#drawBubble(y);
    if (this.#outdated()) this.#load();
    const items = this.#landmarks.rows === list.rows ? this.#landmarks.items : null;
    const layout = [items, travel, total];
    if (layout.some((value, index) => value !== this.#laidOut[index])) this.#drawMarks(items ?? []);
    this.#laidOut = layout;
  }

  #geometry() {
    const { height, end } = list.scroller;
    const length = Math.max(SHORTEST_THUMB, (height * height) / (end + height || 1));
    return { length, travel: Math.max(1, height - length) };
  }

  #outdated() {
    const { rows, total } = this.#landmarks;
    if (!list.rows || list.scroller.end === 0) return false;
    return rows !== list.rows || Math.abs(list.scroller.total - total) > DRIFT * total;
  }

  #load = coalesced(async () => {
    const { rows, scroller } = list;
    if (!rows || !this.#outdated()) return;
    const { total } = scroller;
    // The rail scrolls just as well without them.
    const { items } = await getLandmarks(rows.listing).catch((error) => {
      if (error instanceof Problem) return { items: [] };
      throw error;
    });
    this.#landmarks = { rows, total, items };
    this.draw();
  });

  /** @param {Landmark[]} items */
  #drawMarks(items) {
    const { rowHeight, end, height } = list.scroller;
    const { travel } = this.#geometry();
    const placed = /** @type {{y: number, element: HTMLElement}[]} */ ([]);
    const signs = signposts(end ? items : [], list.rows?.listing);
    for (const { position, label, text, major } of signs.toSorted((a, b) => +b.major - +a.major)) {
      const exact = ((position * rowHeight) / end) * travel + SHORTEST_THUMB / 2;
      const y = Math.min(exact, height - LABEL_HEIGHT / 2);
      if (placed.some((other) => Math.abs(other.y - y) < LABEL_HEIGHT)) continue;
      const element = h("bdi", { class: major ? "major" : null, "data-label": label }, text);
      element.style.top = `${y}px`;
      placed.push({ y, element });
    }
    fill(this.#marks, ...placed.sort((a, b) => a.y - b.y).map(({ element }) => element));
  }

  /** @param {number} y */
  #drawBubble(y) {
    if (!list.rows) return;
    const { listing, stretch } = list.rows;
    const { first } = list.scroller.range();
    const row = stretch.at(first);
    const near = this.#landmarks.items.findLast(({ position }) => position <= first);
    const text = row ? labelOf(row, listing) : near && spelledOut(near, listing);
    fill(this.#bubble, h("bdi", {}, text), h("small", {}, `Row ${number(first + 1)}`));
    this.#bubble.style.transform = `translateY(${Math.min(y, list.scroller.height - 56)}px)`;
  }

  /** @param {PointerEvent} event */
  #take(event) {
    if (event.button !== 0) return;
    this.element.setPointerCapture(event.pointerId);
    this.element.classList.add("held");
    const label = event.target instanceof HTMLElement && event.target.dataset.label;
    const { top, height } = this.#thumb.getBoundingClientRect();
    const onThumb = top <= event.clientY && event.clientY <= top + height;
    this.#grip = onThumb ? event.clientY - top : height / 2;
    this.#pressed = label ? event.clientY : null;
    if (label) list.rows?.seek(label, (position) => list.scroller.place(position));
    else if (!onThumb) this.#drag(event);
    this.draw();
  }

  /** @param {PointerEvent} event */
  #drag(event) {
    if (this.#grip === null) return;
    if (this.#pressed !== null && Math.abs(event.clientY - this.#pressed) < SLIP) return;
    this.#pressed = null;
    list.rows?.stopSeeking();
    const { scroller } = list;
    const y = event.clientY - this.element.getBoundingClientRect().top - this.#grip;
    const share = clamp(y / this.#geometry().travel, 0, 1);
    scroller.place(Math.ceil((share * scroller.end) / scroller.rowHeight));
  }

  #release() {
    this.#grip = null;
    this.element.classList.remove("held");
  }
}

const MONTH = /^\d{4}-\d\d$/;
const monthNames = new Intl.DateTimeFormat(undefined, { month: "short" });

/** A day well inside the month, in any zone. @param {string} label */
const midMonth = (label) => `${label}-15T12:00:00Z`;

/**
 * The short text for each landmark. Where labels crowd, the major ones win: years over months.
 * @param {Landmark[]} items
 * @param {Listing | undefined} listing
 */
function signposts(items, listing) {
  return items.map(({ position, label }, index) => {
    if (listing?.sort !== "date" || !MONTH.test(label)) {
      return { position, label, text: label, major: true };
    }
    const year = label.slice(0, 4);
    const major = !items[index - 1]?.label.startsWith(year);
    if (major) return { position, label: year, text: year, major };
    return { position, label, text: monthNames.format(new Date(midMonth(label))), major };
  });
}

/** @param {Landmark} landmark @param {Listing} listing */
function spelledOut({ label }, { sort }) {
  return sort === "date" && MONTH.test(label) ? month(midMonth(label)) : label;
}

/** @param {Row} row @param {Listing} listing */
function labelOf(row, { sort }) {
  if (sort === "date") return month(row.date);
  if (sort === "size") return size(row.size ?? 0);
  return sort === "subject" ? subjectOf(row) : nameOf((sort === "sender" ? row.from : row.to)[0]);
}
