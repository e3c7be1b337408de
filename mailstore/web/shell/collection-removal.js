// Deleting a folder or a tag, with those inside it. The server deletes the innermost first and moves
// each folder's mail to Trash, so stopping half-way leaves a smaller tree and loses nothing.

/** @import { Collection } from "../api/types.js" */

import { noteChange } from "../api/connection.js";
import { getRules } from "../api/filters.js";
import { Problem } from "../api/http.js";
import { deleteCollection, finished } from "../api/mailbox.js";
import { sharedId } from "../api/page.js";
import {
  deletionOf,
  inTreeOrder,
  isDeleted,
  lineage,
  loadCollections,
  pathOf,
} from "../mail/collections.js";
import { go, place, startOf } from "../mail/place.js";
import { inTurn } from "../mail/turns.js";
import { irreversible } from "../mail/undo.js";
import { ask } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { counted, number } from "../ui/format.js";
import { toast, withProgress } from "../ui/toast.js";

/** A collection, and then all that are inside it. @typedef {[Collection, ...Collection[]]} Family */

/** @param {string} id */
export async function remove(id) {
  const family = await agreedToRemove(id);
  if (!family) return;
  const [{ name, kind }, ...inside] = family;
  if (family.some((one) => one.id === place.value.collection)) go(startOf("inbox"));
  try {
    await withProgress(`Delete ${name}`, async (advance) => {
      const accepted = await inTurn(() => deleteCollection(id, inside.length > 0));
      if (accepted) await finished(accepted.task, advance).finally(noteChange);
    });
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    return explain(family, error);
  }
  const others = inside.length ? ` and ${counted(inside.length, `sub${kind}`)}` : "";
  const said = `“${name}”${others} deleted`;
  irreversible(said);
  toast(said);
}

/** Says how far it got. @param {Family} family @param {Problem} problem */
async function explain(family, problem) {
  const [{ id, name, kind }] = family;
  await loadCollections();
  if (isDeleted(id) && problem.code === "not_found") return toast(deletionOf(id));
  const gone = family.filter((one) => isDeleted(one.id)).length;
  const fate = kind === "folder" ? " Mail from deleted folders is in Trash." : "";
  const text = gone
    ? `Deleted only ${number(gone)} of ${counted(family.length, kind)}.${fate}`
    : `Could not delete “${name}”.`;
  toast(`${text} ${problem.message}`, { failed: true });
}

/**
 * Asks again if mail or a subfolder came or went while it asked.
 * @param {string} id
 * @returns {Promise<Family | null>}
 */
async function agreedToRemove(id) {
  for (let agreed = ""; ; ) {
    await loadCollections();
    const [top, ...inside] = inTreeOrder().filter((one) =>
      lineage(one).some((above) => above.id === id),
    );
    if (!top) throw new Problem("not_found", deletionOf(id));
    /** @type {Family} */
    const family = [top, ...inside];
    const stakes = family.map((one) => `${one.id} ${one.total}`).join();
    if (stakes === agreed) return family;
    const question = { title: `Delete “${top.name}”?`, action: "Delete", danger: true };
    const text = [
      h("p", {}, fateOf(family)),
      inside.length > 0 && inventory(family),
      await warningOfRules(family),
    ];
    if (!(await ask({ ...question, submit: () => true }, ...text))) return null;
    agreed = stakes;
  }
}

/** @param {Family} family */
function fateOf(family) {
  const [{ kind }, ...inside] = family;
  const total = family.reduce((sum, one) => sum + one.total, 0);
  const mail = counted(total, "message");
  if (!inside.length) {
    const fate = kind === "tag" ? "will lose the tag, and stay in place" : "will move to Trash";
    return total ? `${mail} ${fate}.` : "It is empty.";
  }
  const too = `This also deletes ${counted(inside.length, `sub${kind}`)}.`;
  if (!total) return `${too} ${inside.length > 1 ? "They are all" : "Both are"} empty.`;
  // A message can have several of the tags, so their counts do not add up.
  if (kind === "tag") return `${too} Their mail will lose these tags, and stay in place.`;
  return `${too} In all, ${mail} will move to Trash.`;
}

/** Only the owner can know the rules. @param {Family} family */
async function warningOfRules(family) {
  const rules = (sharedId ? [] : await getRules()).filter(({ actions }) =>
    family.some(({ id }) => id === actions.folder || actions.add_tags.includes(id)),
  );
  const [first] = rules;
  if (!first) return null;
  const who =
    rules.length > 1 ? counted(rules.length, "rule") : `The rule “${first.name || first.q}”`;
  const loss =
    family[0].kind === "tag"
      ? "can then no longer tag new mail with it"
      : "can then no longer file new mail there, so that mail will stay in the inbox";
  return h("p", { class: "aside" }, `${who} ${loss}.`);
}

/** @param {Family} family */
function inventory(family) {
  const line = (/** @type {Collection} */ one) =>
    h(
      "li",
      {},
      h("bdi", { class: "grow" }, pathOf(one)),
      h("span", { class: "faint" }, one.total ? counted(one.total, "message") : "empty"),
    );
  const attributes = { class: "family", tabindex: 0, "aria-label": "To be deleted" };
  return h("ul", attributes, ...family.map(line));
}
