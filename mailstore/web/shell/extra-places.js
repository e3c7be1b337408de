// What the sidebar offers beside folders and tags. Each opens a dialog.

/** @import { IconName } from "../ui/icons.js" */

import { outbox, watchOutbox } from "../later/outbox.js";
import { h, refill } from "../ui/dom.js";
import { number } from "../ui/format.js";
import { icon } from "../ui/icons.js";

const showOutbox = async () => (await import("../later/outbox-dialog.js")).showOutbox();
const showDeleted = async () => (await import("../deleted/dialog.js")).showDeleted();

export function extraPlaces() {
  const element = h("ul", {});
  outbox.watch(({ length }) =>
    refill(
      element,
      length > 0 && node("outbox", "Outbox", showOutbox, length),
      node("restore", "Recently deleted", showDeleted),
    ),
  );
  watchOutbox();
  return element;
}

/** @param {IconName} name @param {string} label @param {() => unknown} onclick */
function node(name, label, onclick, count = 0) {
  const attributes = { type: "button", class: "place", "data-key": label, onclick };
  const emblem = h("span", { class: "emblem" }, icon(name));
  const badge = count > 0 && h("span", { class: "count" }, number(count));
  return h("li", { class: "node" }, h("button", attributes, emblem, h("bdi", {}, label), badge));
}
