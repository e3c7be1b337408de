/** @import { Collection } from "../api/types.js" */
/** @import { IconName } from "../ui/icons.js" */

import { changes } from "../api/connection.js";
import { isProblem, Problem } from "../api/http.js";
import { getCollections } from "../api/mailbox.js";
import { coalesced } from "../pacing.js";
import { Signal } from "../signal.js";

/** In the order shown. Each has an icon of its own name. @type {IconName[]} */
const BUILT_IN = ["inbox", "starred", "drafts", "sent", "archive", "all", "spam", "trash"];

const byName = new Intl.Collator(undefined, { numeric: true, sensitivity: "base" });

/** @type {Signal<Map<string, Collection>>} */
export const collections = new Signal(new Map());

/** After how many days mail in Trash and Spam is destroyed, or null for never. */
export const trashDays = new Signal(/** @type {number | null} */ (null));

/** The last name of each collection that this page has known. @type {Map<string, string>} */
const names = new Map();

export const loadCollections = coalesced(async () => {
  const { items, trash_days } = await getCollections();
  for (const { id, name } of items) names.set(id, name);
  trashDays.set(trash_days);
  collections.set(new Map(items.map((collection) => [collection.id, collection])));
});

export function watchCollections() {
  // The counts only go stale if this fails, and coming back online counts as a change.
  const refresh = () =>
    loadCollections().catch((error) => {
      if (!(error instanceof Problem)) throw error;
    });
  changes.listen(refresh);
  return refresh();
}

/** @param {string} id */
export const collectionName = (id) => collections.value.get(id)?.name ?? "";

/** It outlasts the collection. @param {string} id */
export const lastName = (id) => names.get(id) ?? "";

/** @param {string} id */
export const isDeleted = (id) => !collections.value.has(id);

/** Says that a collection is gone. @param {string} id */
export const deletionOf = (id) =>
  names.has(id) ? `“${lastName(id)}” has been deleted.` : "This folder or tag no longer exists.";

/**
 * Throws a request's error, in the user's words if one of the collections that it named is gone.
 * @param {unknown} error
 * @param {(string | null | undefined)[]} named
 * @returns {Promise<never>}
 */
export async function blameDeleted(error, named) {
  if (!isProblem(error, "not_found")) throw error;
  await loadCollections();
  const gone = named.find((id) => id && isDeleted(id));
  throw gone ? new Problem("not_found", deletionOf(gone)) : error;
}

/** @param {string} id @returns {id is IconName} */
export const isBuiltIn = (id) => BUILT_IN.some((builtIn) => builtIn === id);

/** Mail in these folders shows nowhere else. @param {string} id */
export const isBin = (id) => id === "trash" || id === "spam";

/** @param {string} id */
export function isOutgoing(id) {
  const folder = collections.value.get(id);
  if (folder && isTimed(folder)) return folder.name === "Scheduled";
  return id === "sent" || id === "drafts";
}

/** Whether it is the folder Snoozed or Scheduled. @param {Collection} collection */
export const isTimed = ({ kind, name, parent_id }) =>
  kind === "folder" && !parent_id && (name === "Snoozed" || name === "Scheduled");

/** @param {Collection} collection @returns {IconName} */
export function iconOf(collection) {
  const { id, kind, name } = collection;
  if (isTimed(collection)) return name === "Snoozed" ? "snooze" : "history";
  return isBuiltIn(id) ? id : kind === "tag" ? "tag" : "folder";
}

/** The name with those of its parents: "Work / Invoices". @param {Collection} collection */
export function pathOf(collection) {
  return lineage(collection)
    .map(({ name }) => name)
    .join(" / ");
}

/**
 * From its topmost parent down to itself.
 * @param {Collection} collection
 * @returns {Collection[]}
 */
export function lineage(collection) {
  const parent = collections.value.get(collection.parent_id ?? "");
  return [...(parent ? lineage(parent) : []), collection];
}

/** @typedef {{collection: Collection, children: Branch[]}} Branch */

/** The built-in collections, then the others by name, each with its children. */
export function forest() {
  const rank = (/** @type {Collection} */ { id }) =>
    isBuiltIn(id) ? BUILT_IN.indexOf(id) : BUILT_IN.length;
  const sorted = [...collections.value.values()].sort(
    (a, b) => rank(a) - rank(b) || byName.compare(a.name, b.name),
  );
  const families = Map.groupBy(sorted, (collection) => collection.parent_id);
  /** @param {string | null} parent @returns {Branch[]} */
  const under = (parent) =>
    (families.get(parent) ?? []).map((collection) => ({
      collection,
      children: under(collection.id),
    }));
  return under(null);
}

/** @param {Branch[]} [branches] @returns {Collection[]} */
export function inTreeOrder(branches = forest()) {
  return branches.flatMap(({ collection, children }) => [collection, ...inTreeOrder(children)]);
}
