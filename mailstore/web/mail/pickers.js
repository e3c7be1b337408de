// Choosing a folder or a tag by typing part of its name, or making one on the way.

/** @import { Collection } from "../api/types.js" */
/** @import { Target } from "./targets.js" */

import { createCollection } from "../api/mailbox.js";
import { hue } from "../ui/controls.js";
import { openDialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { folded } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { Options } from "../ui/options.js";
import { apply, moving, tagging } from "./actions.js";
import { iconOf, inTreeOrder, isDeleted, loadCollections, pathOf } from "./collections.js";
import { go, startOf } from "./place.js";
import { demand } from "./rights.js";

const MOST_SHOWN = 100;

/** @param {Target | null} target */
export async function pickFolder(target) {
  if (!target) return;
  demand("organise");
  const choices = inTreeOrder().filter(
    ({ kind, id }) => kind === "folder" && id !== target.in && id !== "drafts",
  );
  // Mail is seldom filed in Sent, so Enter alone should not do it.
  choices.sort((a, b) => +(a.id === "sent") - +(b.id === "sent"));
  const folder = await pick("Move to", choices, { kind: "folder" });
  if (folder) await apply(target, moving(folder.id));
}

/** Choosing a tag that all of them have takes it off. @param {Target | null} target */
export async function pickTag(target) {
  if (!target) return;
  demand("organise");
  const has = (/** @type {Collection} */ { id }) =>
    target.rest ? target.in === id : target.rows.every(({ tags }) => tags.includes(id));
  const choices = inTreeOrder().filter(({ kind }) => kind === "tag");
  const tag = await pick("Tag", choices, { kind: "tag", has });
  if (tag) await apply(target, tagging(tag.id, !has(tag)));
}

export async function pickPlace() {
  const collection = await pick("Go to", inTreeOrder());
  if (collection) go(startOf(collection.id));
}

/** @param {Collection} collection */
export function emblem(collection) {
  const colour = collection.kind === "tag" ? hue(collection.id) : null;
  return h("span", { class: "emblem", "data-hue": colour }, icon(iconOf(collection)));
}

/**
 * @param {string} title
 * @param {Collection[]} choices
 * @param {object} [more]
 * @param {"folder" | "tag"} [more.kind] what a new name makes
 * @param {(collection: Collection) => boolean} [more.has] which to show as set
 * @returns {Promise<Collection | undefined>}
 */
function pick(title, choices, { kind, has } = {}) {
  const placeholder = kind ? `Find a ${kind}, or name a new one` : "Find a folder or tag";
  const input = h("input", { placeholder, "aria-label": "Name", autofocus: true });
  const options = new Options(input, title);
  const dialog = openDialog(title, "small picker", input, options.element);
  return new Promise((resolve) => {
    /** @param {Collection | Promise<Collection>} choice */
    const choose = (choice) => {
      resolve(choice);
      dialog.close();
    };
    const draw = () => {
      const name = input.value.trim();
      const named = (/** @type {Collection} */ choice) => folded(choice.name) === folded(name);
      const found = choices.filter(
        (choice) => !isDeleted(choice.id) && folded(pathOf(choice)).includes(folded(name)),
      );
      found.sort((a, b) => +named(b) - +named(a));
      /** @type {import("../ui/options.js").Option[]} */
      const shown = found.slice(0, MOST_SHOWN).map((choice) => ({
        content: [
          emblem(choice),
          h("bdi", { class: "grow" }, pathOf(choice)),
          has?.(choice) && h("span", { class: "faint" }, "Remove"),
        ],
        choose: () => choose(choice),
      }));
      if (kind && name && !found.some(named)) {
        const content = [icon("plus"), h("span", {}, `New ${kind} “${name}”`)];
        shown.push({ content, choose: () => choose(create(kind, name)) });
      }
      options.show(shown);
    };
    input.addEventListener("input", draw);
    dialog.addEventListener("close", () => resolve(undefined));
    draw();
  });
}

/** @param {"folder" | "tag"} kind @param {string} name */
async function create(kind, name) {
  const collection = await createCollection({ kind, name, parent_id: null });
  await loadCollections();
  return collection;
}
