/** @import { Collection } from "../api/types.js" */

import { noteChange } from "../api/connection.js";
import { Problem } from "../api/http.js";
import { createCollection, deleteCollection, finished, updateCollection } from "../api/mailbox.js";
import { collections, inTreeOrder, lineage, loadCollections, pathOf } from "../mail/collections.js";
import { go, place, startOf } from "../mail/place.js";
import { button, field } from "../ui/controls.js";
import { ask, confirmed } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { counted } from "../ui/format.js";
import { toast, withProgress } from "../ui/toast.js";

/** @param {"folder" | "tag"} kind */
export function createCollectionDialog(kind) {
  const { fields, values } = editor({ kind, id: "", name: "", parent_id: null });
  const submit = () => createCollection({ kind, ...values() }).then(loadCollections);
  return ask({ title: `New ${kind}`, action: "Create", submit }, ...fields);
}

/** @param {string} id */
export function editCollectionDialog(id) {
  const collection = collections.value.get(id);
  if (!collection) return;
  const { kind } = collection;
  const { fields, values } = editor(collection);
  const shown = values();
  // A field that was left as it was shown may have been changed elsewhere meanwhile.
  const submit = () => {
    const { name, parent_id } = values();
    const renamed = name === shown.name ? {} : { name };
    const moved = parent_id === shown.parent_id ? {} : { parent_id };
    return updateCollection(id, { ...renamed, ...moved }).then(loadCollections);
  };
  const erase = () => {
    link.closest("dialog")?.close();
    return remove(id);
  };
  const link = button(`Delete this ${kind}`, erase, { class: "link danger" });
  return ask({ title: `Edit ${kind}`, action: "Save", submit }, ...fields, link);
}

/** @param {Pick<Collection, "id" | "kind" | "name" | "parent_id">} collection */
function editor({ id, kind, name, parent_id }) {
  const input = h("input", { value: name, required: true, dir: "auto", autocomplete: "off" });
  const parents = inTreeOrder()
    .filter((other) => other.kind === kind && lineage(other).every((above) => above.id !== id))
    .map((other) =>
      h("option", { value: other.id, selected: other.id === parent_id }, pathOf(other)),
    );
  const select = h("select", {}, h("option", { value: "" }, "Nothing"), ...parents);
  return {
    fields: [field("Name", input), parents.length > 0 && field("Inside", select)],
    values: () => ({ name: input.value.trim(), parent_id: select.value || null }),
  };
}

/** @param {Collection} collection */
function fateOf({ kind, total }) {
  const fate = kind === "tag" ? "will lose the tag, and stay in place" : "will move to Trash";
  return total ? `${counted(total, "message")} ${fate}.` : "It is empty.";
}

/** Asks again if mail came or went while it asked. @param {string} id */
async function agreedToRemove(id) {
  for (let agreed = ""; ; ) {
    await loadCollections();
    const collection = collections.value.get(id);
    if (!collection) throw new Problem("not_found", "It has been deleted already.");
    const text = fateOf(collection);
    if (text === agreed) return collection;
    const title = `Delete “${collection.name}”?`;
    if (!(await confirmed({ title, text, action: "Delete", danger: true }))) return null;
    agreed = text;
  }
}

/** @param {string} id */
async function remove(id) {
  const collection = await agreedToRemove(id);
  if (!collection) return;
  const { name } = collection;
  if (place.value.collection === id) go(startOf("inbox"));
  const accepted = await deleteCollection(id);
  if (accepted) await withProgress(`Delete ${name}`, (advance) => finished(accepted.task, advance));
  noteChange();
  toast(`“${name}” deleted`);
}
