// What stands above the rows: the list's name or the actions for a selection, and the columns.

/** @import { Sort } from "../api/types.js" */

import { sharedId } from "../api/page.js";
import { mailbox } from "../mail/account.js";
import { emptyBin } from "../mail/actions.js";
import {
  collectionName,
  collections,
  isBin,
  isOutgoing,
  lastName,
  trashDays,
} from "../mail/collections.js";
import { listingOf } from "../mail/listing.js";
import { place } from "../mail/place.js";
import { may, needs, rights } from "../mail/rights.js";
import { tickedTarget } from "../mail/targets.js";
import { toolbar } from "../mail/toolbar.js";
import { button, iconButton } from "../ui/controls.js";
import { h, refill, set } from "../ui/dom.js";
import { counted, number } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { askWhereToJump } from "./jump.js";
import { list } from "./list.js";
import { sortBy, toggleConversations } from "./navigation.js";
import { selection, tickAll, tickedCount, tickNone } from "./selection.js";

/** A line that says whose mail this is, unless it is the user's own. */
export function whoseMail() {
  const element = h("p", { class: "whose", hidden: !sharedId });
  const draw = () =>
    refill(
      element,
      icon("people"),
      h("bdi", { class: "grow" }, mailbox.value.address),
      !may("organise") && "Read only",
    );
  if (sharedId) mailbox.watch(draw);
  rights.listen(draw);
  return element;
}

export function listBar() {
  const all = h(
    "button",
    { type: "button", role: "checkbox", "aria-label": "Select all", title: "Select all" },
    icon("check"),
  );
  all.addEventListener("click", () => (tickedCount() ? tickNone() : tickAll()));
  const rest = h("div", { class: "bar-rest" });
  const draw = () => {
    const count = tickedCount();
    const whole = Boolean(selection.value.all) && count === list.rows?.stretch.total;
    set(all, { "aria-checked": count > 0 && (whole || "mixed") });
    refill(rest, ...(count ? actions(count, whole) : title()));
  };
  list.moves.watch(() => set(all, { "aria-disabled": list.loading }));
  selection.watch(draw);
  collections.listen(draw);
  place.listen(draw);
  return h("div", { class: "bar" }, h("div", { class: "tick" }, all), rest);
}

const ruleFromSearch = async () => (await import("../rules/editor.js")).filterSearch(place.value.q);

function title() {
  const { collection, q } = place.value;
  const { total = 0, unread = 0 } = collections.value.get(collection) ?? {};
  const name = lastName(collection);
  const emptying = { "aria-label": `Empty ${name}`, ...needs("organise") };
  const canEmpty = !q && isBin(collection) && total > 0;
  const canThread = !q && !isOutgoing(collection);
  const pressed = { "aria-pressed": listingOf(place.value).threads };
  return [
    h("h1", { dir: "auto" }, q ? "Search results" : name || "Not found"),
    h("span", { class: "faint grow" }, !q && !canEmpty && unread > 0 && `${number(unread)} unread`),
    canEmpty && button("Empty", emptyBin, emptying),
    q && !sharedId && iconButton("filter", "Make a rule from this search", ruleFromSearch),
    canThread && iconButton("conversations", "Group conversations", toggleConversations, pressed),
    iconButton("jump", "Jump to", askWhereToJump),
  ];
}

/** @param {number} count @param {boolean} whole */
function actions(count, whole) {
  const bound = selection.value.rest?.exact === false ? "Up to " : whole ? "All " : "";
  const text = `${bound}${number(count)} selected`;
  return [h("h1", { class: "ticked" }, text), toolbar(tickedTarget)];
}

/** What the user should know of this list: that a search was not understood, or that it empties. */
export function advice() {
  const element = h("div", { class: "advice", role: "status" });
  const draw = () => {
    const { listing, page } = list.rows ?? {};
    const emptying = listing && !listing.q && isBin(listing.in) ? [whenEmptied(listing.in)] : [];
    refill(element, ...(page?.warnings ?? emptying).map((text) => h("p", {}, text)));
  };
  list.moves.watch(draw);
  trashDays.listen(draw);
  return element;
}

/** @param {string} bin */
function whenEmptied(bin) {
  const name = collectionName(bin);
  if (trashDays.value === null) return `Mail stays in ${name} until you delete it.`;
  const days = counted(trashDays.value, "day");
  return `Mail is deleted forever after ${days} in ${name}, unless an import put it here.`;
}

export function columns() {
  const element = h("div", { class: "columns", role: "group", "aria-label": "Sort by" });
  place.watch(() =>
    refill(
      element,
      h("div", { class: "who" }, column("sender", "From"), column("recipient", "To")),
      h("div", { class: "what" }, column("subject", "Subject")),
      h("div", { class: "size" }, column("size", "Size")),
      h("div", { class: "date" }, column("date", "Date")),
    ),
  );
  return element;
}

/** @param {Sort} sort @param {string} label */
function column(sort, label) {
  const active = place.value.sort === sort;
  const ascending = place.value.order === "asc";
  const direction = active && (ascending ? "ascending" : "descending");
  const attributes = { type: "button", "data-key": sort, "aria-pressed": active };
  return h(
    "button",
    { ...attributes, "aria-description": direction || null, onclick: () => sortBy(sort) },
    label,
    active && icon(ascending ? "up" : "down"),
  );
}

/** "Row 61,204 of 100,000": the cursor's if it is on screen, else the first. */
export function whereabouts() {
  const element = h("button", { type: "button", title: "Jump to", onclick: askWhereToJump });
  const note = h("span", { class: "grow" }, "Some matches may be missing. Type more before the *.");
  list.moves.watch(() => {
    const { rows, scroller, cursor } = list;
    const total = rows?.stretch.total ?? 0;
    const shown = cursor && scroller.shows(cursor.position);
    const position = shown ? cursor.position : Math.round(scroller.top / scroller.rowHeight);
    const bound = rows?.page.total_exact === false && rows.page.next ? "about " : "";
    const text = `Row ${number(position + 1)} of ${bound}${number(total)}`;
    if (element.textContent !== text) element.textContent = text;
    element.hidden = total === 0;
    note.hidden = !rows?.page.cut_short;
  });
  return h("div", { class: "whereabouts" }, note, element);
}
