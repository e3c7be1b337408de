// What the sidebar offers beside folders and tags. Each opens a dialog.

/** @import { IconName } from "../ui/icons.js" */

import { h } from "../ui/dom.js";
import { number } from "../ui/format.js";
import { icon } from "../ui/icons.js";

const showDeleted = async () => (await import("../deleted/dialog.js")).showDeleted();

export function extraPlaces() {
  return h("ul", {}, node("restore", "Recently deleted", showDeleted));
}

/** @param {IconName} name @param {string} label @param {() => unknown} onclick */
function node(name, label, onclick, count = 0) {
  const attributes = { type: "button", class: "place", "data-key": label, onclick };
  const emblem = h("span", { class: "emblem" }, icon(name));
  const badge = count > 0 && h("span", { class: "count" }, number(count));
  return h("li", { class: "node" }, h("button", attributes, emblem, h("bdi", {}, label), badge));
}
