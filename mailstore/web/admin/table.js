// Tables. A cell carries its column's name, which a phone shows beside it.

/** @import { Child } from "../ui/dom.js" */

import { button } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";
import { folded, number } from "../ui/format.js";
import { icon } from "../ui/icons.js";

export const PAGE = 50;

/**
 * @template T
 * @typedef {object} Column
 * @property {string} name
 * @property {(item: T) => Child | Child[]} cell
 * @property {"figure" | "actions" | "brief" | "measure"} [look]
 */

/** @template T @param {string} label @param {Column<T>[]} columns @param {T[]} items */
export function table(label, columns, items) {
  const heads = columns.map(({ name, look }) =>
    h("th", { scope: "col", class: look }, h("span", {}, name)),
  );
  const rows = h("tbody", {}, ...items.map((item) => row(columns, item)));
  const head = h("thead", {}, h("tr", {}, ...heads));
  return h("table", { class: "table", "aria-label": label }, head, rows);
}

/** @template T @param {Column<T>[]} columns @param {T} item */
function row(columns, item) {
  const cells = columns.map(({ name, cell, look }) =>
    h("td", { class: look, "data-name": name }, ...[cell(item)].flat()),
  );
  return h("tr", {}, ...cells);
}

/**
 * A table that grows by a page at a time.
 * @template T
 * @param {string} label
 * @param {Column<T>[]} columns
 * @param {{items: T[], next: string | null}} first
 * @param {(next: string) => Promise<{items: T[], next: string | null}>} load
 */
export function pagedTable(label, columns, first, load) {
  let { next } = first;
  const element = table(label, columns, first.items);
  const grow = async () => {
    if (next === null || more.ariaBusy) return;
    more.ariaBusy = "true";
    const page = await load(next).finally(() => more.removeAttribute("aria-busy"));
    const rows = page.items.map((item) => row(columns, item));
    element.tBodies[0]?.append(...rows);
    next = page.next;
    more.hidden = next === null;
    // The keyboard goes on from the first new row, not from the end of the page.
    rows[0]?.setAttribute("tabindex", "-1");
    rows[0]?.focus();
  };
  const more = button("Show more", grow, { class: "button more", hidden: next === null });
  return h("div", {}, element, more);
}

/**
 * The same, for items that are all at hand.
 * @template T
 * @param {string} label
 * @param {Column<T>[]} columns
 * @param {T[]} items
 */
export function longTable(label, columns, items) {
  const from = (/** @type {number} */ start) => ({
    items: items.slice(start, start + PAGE),
    next: start + PAGE < items.length ? String(start + PAGE) : null,
  });
  return pagedTable(label, columns, from(0), async (next) => from(Number(next)));
}

/** What was last typed above each table, so that it is still there on coming back. */
const sought = new Map();

/**
 * A long table below a box that narrows it to the items that have every word typed.
 * @template T
 * @param {string} label
 * @param {Column<T>[]} columns
 * @param {T[]} items
 * @param {(item: T) => string[]} textsOf
 */
export function searchableTable(label, columns, items, textsOf) {
  const texts = items.map((item) => folded(textsOf(item).join("\n")));
  const [results, tally] = [h("div"), h("span", { class: "faint", role: "status" })];
  const show = () => {
    sought.set(label, input.value);
    const words = folded(input.value).split(/\s+/);
    const found = items.filter((_, index) => words.every((word) => texts[index]?.includes(word)));
    const all = number(items.length);
    tally.textContent = found.length < items.length ? `${number(found.length)} of ${all}` : all;
    const nothing = h("p", { class: "nothing" }, "Nothing matches.");
    fill(results, found.length ? longTable(label, columns, found) : nothing);
  };
  const prompt = `Find ${label.toLowerCase()}`;
  /** @type {HTMLInputElement} */
  const input = h("input", {
    type: "search",
    value: sought.get(label),
    placeholder: prompt,
    "aria-label": prompt,
    "data-key": prompt,
    oninput: show,
  });
  show();
  const box = h("div", { class: "search" }, icon("search"), input);
  return h("div", {}, h("div", { class: "finder" }, box, tally), results);
}
