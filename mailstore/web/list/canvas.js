// Draws the rows that are on screen, and a few beyond. An element lives as long as its row stays
// there, so scrolling only makes the rows that come in.

/** @import { Listing, Row } from "../mail/listing.js" */

import { collections } from "../mail/collections.js";
import { arrange, h, refill, set, uniqueId } from "../ui/dom.js";
import { folded, nameOf } from "../ui/format.js";
import { list } from "./list.js";
import { openId } from "./navigation.js";
import { cells, placeholder } from "./row.js";
import { isTicked } from "./selection.js";

const OVERSCAN = 8;

/** By row id, or by position for a row on its way, with the values that it was drawn from. */
let drawn = /** @type {Map<string | number, {element: HTMLElement, from: unknown[]}>} */ (
  new Map()
);

export function drawRows() {
  const { scroller, rows } = list;
  // Keys act on what is open. If its row has left, no other may look like their target.
  const cursor = list.cursor?.left?.id === openId() ? null : list.cursor;
  const { first, last } = scroller.range();
  const total = rows?.stretch.total ?? (list.loading ? scroller.screenful : 0);
  const kind = rows && cursor?.row && kindOf(cursor.row, rows.listing);
  const before = drawn;
  let active;
  drawn = new Map();
  for (let at = Math.max(0, first - OVERSCAN); at < Math.min(total, last + OVERSCAN); at++) {
    const row = rows?.stretch.at(at);
    const ticked = Boolean(row && isTicked(row));
    const from = [row, ticked, rows, collections.value];
    const old = before.get(row?.id ?? at);
    const element = old?.element ?? h("div", { id: uniqueId(), class: "row", role: "row" });
    if (from.some((value, index) => value !== old?.from[index])) {
      refill(element, ...(row && rows ? cells(row, rows.listing, ticked) : placeholder()));
      set(element, { "data-id": row?.id, draggable: row && "true", "aria-selected": ticked });
      element.classList.toggle("pending", !row);
      element.classList.toggle("unread", row?.seen === false);
    }
    if (at === cursor?.position) active = element;
    element.ariaRowIndex = String(at + 1);
    element.classList.toggle("current", element === active);
    element.classList.toggle("akin", Boolean(kind && row && kindOf(row, rows.listing) === kind));
    element.style.transform = `translateY(${scroller.offsetOf(at)}px)`;
    drawn.set(row?.id ?? at, { element, from });
  }
  arrange(
    scroller.runway,
    [...drawn.values()].map(({ element }) => element),
  );
  set(scroller.element, {
    "aria-rowcount": total,
    "aria-activedescendant": active?.id,
    "aria-busy": list.loading,
  });
}

/**
 * What rows have in common when the sort has put them together. It only tints them, so it need
 * not know every prefix that the server does.
 * @param {Row} row
 * @param {Listing} listing
 */
function kindOf(row, { sort }) {
  if (sort === "sender") return folded(nameOf(row.from[0]));
  if (sort === "recipient") return folded(nameOf(row.to[0]));
  return sort === "subject"
    ? folded(row.subject).replace(/^(\p{L}{1,4}:\s*|\[.*?\]\s*)+/u, "")
    : "";
}
