// The list's pane: its parts put together, and what a pointer does to a row.

import { awayBanners } from "../away/banners.js";
import { apply, starring } from "../mail/actions.js";
import { collectionName, collections, deletionOf } from "../mail/collections.js";
import { startDrag } from "../mail/dragging.js";
import { go, place, startOf } from "../mail/place.js";
import { rowTarget, tickedTarget } from "../mail/targets.js";
import { blank, button } from "../ui/controls.js";
import { h, refill, set } from "../ui/dom.js";
import { drawRows } from "./canvas.js";
import { advice, columns, listBar, whereabouts, whoseMail } from "./head.js";
import { list } from "./list.js";
import { open, pivot } from "./navigation.js";
import { Rail } from "./rail.js";
import { isTicked, selection, tick, tickRange } from "./selection.js";
import { watchTicks } from "./unticking.js";

export function listPane() {
  const grid = list.scroller.element;
  set(grid, { id: "rows", "aria-label": "Mail", "aria-multiselectable": true });
  set(grid, { onclick: clicked, onmousedown: pressed, ondragstart: dragged });
  const rail = new Rail(grid.id);
  const notice = h("div", { class: "notice" });
  const body = h("div", { class: "list-body" }, grid, rail.element, notice);
  const parts = [whoseMail(), awayBanners(), listBar(), advice(), columns(), body, whereabouts()];
  const pane = h("section", { class: "list", "aria-label": "List" }, ...parts);
  watchTicks();
  list.moves.listen(() => {
    drawRows();
    rail.draw();
    refill(notice, whyEmpty());
    const { sort, threads, q } = list.rows?.listing ?? {};
    set(pane, { "data-sort": sort, "data-threads": threads, "data-search": Boolean(q) });
  });
  selection.listen(drawRows);
  collections.listen(drawRows);
  place.listen(drawRows);
  return pane;
}

function whyEmpty() {
  const { problem, rows } = list;
  if (problem?.code === "not_found") {
    const why = h("p", { role: "alert" }, deletionOf(place.value.collection));
    const fate = h("p", {}, "A deleted folder’s mail is in Trash. A tag’s mail stays in place.");
    const home = button("Go to the inbox", () => go(startOf("inbox")));
    return blank("folder", "Nothing is here any more", why, fate, home);
  }
  if (problem) {
    const retry = problem.code !== "invalid_request";
    const title = place.value.q && !retry ? "This search cannot be run" : "This list did not load";
    const again = retry && button("Try again", () => list.refresh());
    return blank(
      retry ? "offline" : "help",
      title,
      h("p", { role: "alert" }, problem.message),
      again,
    );
  }
  if (rows?.stretch.total !== 0) return null;
  if (rows.listing.q) {
    const hint = "Spam and Trash are left out unless you add in:anywhere.";
    return blank("search", "No mail matches", h("p", {}, hint));
  }
  if (rows.listing.in === "inbox") return blank("inbox", "Your inbox is empty");
  return blank("folder", `Nothing in ${collectionName(rows.listing.in)}`);
}

/** @param {Event} event */
function hit({ target }) {
  if (!(target instanceof Element)) return {};
  const position = Number(target.closest(".row")?.ariaRowIndex) - 1;
  const action = target.closest("[data-action]")?.getAttribute("data-action");
  return { position, action, row: list.rows?.stretch.at(position) };
}

/** The focus belongs to the list, for a row's buttons go with the row. @param {MouseEvent} event */
function pressed(event) {
  if (hit(event).action || event.shiftKey) event.preventDefault();
  list.scroller.element.focus({ preventScroll: true });
}

/** @param {MouseEvent} event */
function clicked(event) {
  const { row, position, action } = hit(event);
  if (!row || list.loading) return;
  if (action === "star") return apply(rowTarget(row), starring(!row.starred));
  const from = list.cursor?.position ?? position;
  list.select(position);
  if (action === "sender" || action === "recipient" || action === "subject") return pivot(action);
  if (event.shiftKey) return tickRange(from, position);
  if (action === "tick" || event.ctrlKey || event.metaKey) return tick([row], !isTicked(row));
  return open(row);
}

/** @param {DragEvent} event */
function dragged(event) {
  const { row } = hit(event);
  const target = row && (isTicked(row) ? tickedTarget() : rowTarget(row));
  if (target) startDrag(event, target);
}
