/** @import { Collection } from "../api/types.js" */

import { createCollection, updateCollection } from "../api/mailbox.js";
import {
  blameDeleted,
  collections,
  deletionOf,
  inTreeOrder,
  isDeleted,
  lineage,
  loadCollections,
  pathOf,
} from "../mail/collections.js";
import { button, field } from "../ui/controls.js";
import { ask } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { toast } from "../ui/toast.js";

/** @param {"folder" | "tag"} kind */
export function createCollectionDialog(kind) {
  const { fields, values } = editor({ kind, id: "", name: "", parent_id: null });
  const submit = () =>
    createCollection({ kind, ...values() }).then(loadCollections, (error) =>
      blameDeleted(error, [values().parent_id]),
    );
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
    return updateCollection(id, { ...renamed, ...moved }).then(loadCollections, (error) =>
      blameDeleted(error, [id, parent_id]),
    );
  };
  const close = () => link.closest("dialog")?.close();
  const erase = async () => {
    close();
    return (await import("./collection-removal.js")).remove(id);
  };
  const link = button(`Delete this ${kind}`, erase, { class: "link danger" });
  const stop = collections.listen(() => {
    if (!isDeleted(id)) return;
    close();
    toast(deletionOf(id), { failed: true });
  });
  return ask({ title: `Edit ${kind}`, action: "Save", submit }, ...fields, link).finally(stop);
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
