// What a rule does: as fields, and in words.

/** @import { RuleActions } from "../api/filters.js" */
/** @import { Collection } from "../api/types.js" */

import { createCollection } from "../api/mailbox.js";
import {
  collections,
  inTreeOrder,
  isOutgoing,
  isTimed,
  loadCollections,
  pathOf,
} from "../mail/collections.js";
import { button, field } from "../ui/controls.js";
import { ask } from "../ui/dialog.js";
import { h, present } from "../ui/dom.js";
import { addressesInput, checkbox } from "../ui/inputs.js";

/** @type {RuleActions} */
export const NO_ACTIONS = {
  folder: null,
  trash: false,
  add_tags: [],
  seen: false,
  starred: false,
  forward_to: [],
  stop: false,
};

/** "Move to Bills, mark as read". @param {RuleActions} actions */
export function inWords({ folder, trash, add_tags, seen, starred, forward_to, stop }) {
  const named = (/** @type {string} */ id) => {
    const collection = collections.value.get(id);
    return collection ? pathOf(collection) : "(deleted)";
  };
  const all = [
    (folder || trash) && `move to ${named(folder ?? "trash")}`,
    ...add_tags.map((tag) => `tag “${named(tag)}”`),
    seen && "mark as read",
    starred && "star",
    forward_to.length > 0 && `forward to ${forward_to.join(" and ")}`,
    stop && "try no later rule",
  ];
  const text = all.filter(present).join(", ");
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** @param {RuleActions} first */
export function actionFields(first) {
  const folder = folderChoice(first.trash ? "trash" : first.folder);
  const tags = tagChoice(first.add_tags);
  const seen = checkbox("Mark as read", first.seen);
  const starred = checkbox("Star", first.starred);
  const stop = checkbox("Try no later rule", first.stop);
  const forward = addressesInput(first.forward_to);
  const element = h(
    "fieldset",
    { class: "rule-part" },
    h("legend", {}, "Do this"),
    folder.element,
    tags.element,
    h("div", { class: "checks" }, seen.element, starred.element, stop.element),
    field("Forward a copy to", forward.input),
  );
  /** @returns {RuleActions} */
  const value = () => ({
    folder: (folder.value() !== "trash" && folder.value()) || null,
    trash: folder.value() === "trash",
    add_tags: tags.value(),
    seen: seen.input.checked,
    starred: starred.input.checked,
    forward_to: forward.addresses(),
    stop: stop.input.checked,
  });
  return { element, value };
}

/** @param {string | null} chosen */
function folderChoice(chosen) {
  const option = (/** @type {Collection} */ folder) =>
    h("option", { value: folder.id, selected: folder.id === chosen }, pathOf(folder));
  const takesMail = (/** @type {Collection} */ one) =>
    one.kind === "folder" && !isOutgoing(one.id) && !isTimed(one);
  const folders = inTreeOrder().filter((one) => one.id === chosen || takesMail(one));
  const select = h("select", {}, h("option", { value: "" }, "Do not move"), ...folders.map(option));
  const add = creation("folder", (folder) => {
    select.append(option(folder));
    select.value = folder.id;
  });
  const element = h("div", { class: "with-button" }, field("Move to", select), add);
  return { element, value: () => select.value };
}

/** @param {string[]} chosen */
function tagChoice(chosen) {
  const box = (/** @type {Collection} */ tag, /** @type {boolean} */ checked) => ({
    id: tag.id,
    ...checkbox(pathOf(tag), checked),
  });
  const tags = inTreeOrder().filter(({ kind }) => kind === "tag");
  const boxes = tags.map((tag) => box(tag, chosen.includes(tag.id)));
  const add = creation("tag", (tag) => {
    const made = box(tag, true);
    boxes.push(made);
    add.before(made.element);
  });
  const children = [h("legend", {}, "Tag"), ...boxes.map(({ element }) => element), add];
  return {
    element: h("fieldset", { class: "checks" }, ...children),
    value: () => boxes.filter(({ input }) => input.checked).map(({ id }) => id),
  };
}

/**
 * @param {"folder" | "tag"} kind
 * @param {(made: Collection) => void} use
 * @returns {HTMLElement}
 */
function creation(kind, use) {
  const title = `New ${kind}`;
  const create = () => {
    const name = h("input", { required: true, dir: "auto" });
    const submit = async () => {
      use(await createCollection({ kind, name: name.value.trim(), parent_id: null }));
      await loadCollections();
    };
    return ask({ title, action: "Create", submit }, field("Name", name));
  };
  return button(title, create, { class: "link" });
}
