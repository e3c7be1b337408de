// The folders and tags in the sidebar, with their live counts.

/** @import { Collection } from "../api/types.js" */
/** @import { Branch } from "../mail/collections.js" */

import { list } from "../list/list.js";
import { collections, forest, isBuiltIn, isTimed } from "../mail/collections.js";
import { dropListeners } from "../mail/dragging.js";
import { emblem } from "../mail/pickers.js";
import { go, href, place, startOf } from "../mail/place.js";
import { needs } from "../mail/rights.js";
import { iconButton } from "../ui/controls.js";
import { h, refill } from "../ui/dom.js";
import { counted, number } from "../ui/format.js";
import { createCollectionDialog, editCollectionDialog } from "./collection-dialogs.js";
import { extraPlaces } from "./extra-places.js";
import { collapsed } from "./preferences.js";

/** Where the number of unread says nothing that anyone would act on. */
const UNCOUNTED = ["all", "sent", "trash"];

export function collectionTree() {
  const builtIn = h("ul", {});
  const folders = h("ul", {});
  const tags = h("ul", {});
  const draw = () => {
    const groups = Object.groupBy(forest().filter(isShown), ({ collection }) =>
      isBuiltIn(collection.id) || isTimed(collection) ? "builtIn" : collection.kind,
    );
    refill(builtIn, ...(groups.builtIn ?? []).map(branch));
    refill(folders, ...(groups.folder ?? []).map(branch));
    refill(tags, ...(groups.tag ?? []).map(branch));
  };
  collections.watch(draw);
  place.listen(draw);
  collapsed.listen(draw);
  const own = [heading("Folders", "folder"), folders, heading("Tags", "tag"), tags];
  return h("div", { class: "tree" }, builtIn, extraPlaces(), ...own);
}

/** Snoozed and Scheduled show only while they hold something. @param {Branch} branch */
function isShown({ collection, children }) {
  const isUsed = collection.total > 0 || children.length > 0;
  return !isTimed(collection) || isUsed || collection.id === place.value.collection;
}

/** Shows a collection from its top. @param {string} id */
export function visit(id) {
  go(startOf(id));
  if (!list.loading) list.scroller.scrollTo(0);
  list.scroller.element.focus();
}

/** @param {string} title @param {"folder" | "tag"} kind */
function heading(title, kind) {
  const add = iconButton(
    "plus",
    `New ${kind}`,
    () => createCollectionDialog(kind),
    needs("organise"),
  );
  return h("div", { class: "group" }, h("h2", {}, title), add);
}

/** @param {Branch} branch @returns {HTMLElement} */
function branch({ collection, children }) {
  const { id, name } = collection;
  const open = !collapsed.value.includes(id);
  const toggle = () =>
    collapsed.set(
      open ? [...collapsed.value, id] : collapsed.value.filter((other) => other !== id),
    );
  const twist = { class: "twist", "aria-expanded": open, "data-key": `twist ${id}` };
  const edit = { class: "icon-button edit", "data-key": `edit ${id}`, ...needs("organise") };
  return h(
    "li",
    {},
    h(
      "div",
      { class: "node", ...dropListeners(collection) },
      children.length > 0 && iconButton("chevron", `Inside ${name}`, toggle, twist),
      link(collection),
      !isBuiltIn(id) && iconButton("more", `Edit ${name}`, () => editCollectionDialog(id), edit),
    ),
    open && children.length > 0 && h("ul", {}, ...children.map(branch)),
  );
}

/** @param {Collection} collection */
function link(collection) {
  const { id, name, total, unread } = collection;
  const count =
    id === "drafts" || isTimed(collection) ? total : UNCOUNTED.includes(id) ? 0 : unread;
  const attributes = {
    href: href(startOf(id)),
    title: `${counted(total, "message")}, ${number(unread)} unread`,
    draggable: "false",
    "data-key": id,
    "aria-current": id === place.value.collection && !place.value.q ? "page" : null,
    onclick: (/** @type {MouseEvent} */ event) => {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      visit(id);
    },
  };
  const badge = count > 0 && h("span", { class: "count" }, number(count));
  return h("a", attributes, emblem(collection), h("bdi", {}, name), badge);
}
