// Changing mail. A change to rows that the page can name shows at once, is rolled back if it fails
// and can be undone. A change to a whole list asks first, and so does destroying.

/** @import { Change } from "../api/types.js" */
/** @import { Advance, Deed } from "./batches.js" */
/** @import { Row } from "./listing.js" */
/** @import { Target } from "./targets.js" */

import { noteChange } from "../api/connection.js";
import { Problem } from "../api/http.js";
import { noteSnoozes } from "../later/snooze-times.js";
import { list } from "../list/list.js";
import { closeReader, readAlong } from "../list/navigation.js";
import { selection, tickedCount, tickNone } from "../list/selection.js";
import { reviewTicks } from "../list/unticking.js";
import { confirmed } from "../ui/dialog.js";
import { counted } from "../ui/format.js";
import { toast, withProgress } from "../ui/toast.js";
import { doToRest, doToRows, Outcome } from "./batches.js";
import { blameDeleted, lastName } from "./collections.js";
import { isFromFolder, partIn } from "./fitting.js";
import { foreseen } from "./listing.js";
import { reverse } from "./reversal.js";
import { demand, may } from "./rights.js";
import { described, nounOf, reading, rowTarget } from "./targets.js";
import { inTurn } from "./turns.js";
import { DEFERRED, irreversible, NO_UNDO, undoable } from "./undo.js";

/** More rows than this take long enough to show progress. */
const MANY = 200;

/**
 * A change, with its words: "Move" 3 messages "to Work"; 3 messages "moved" "to Work".
 * @typedef {object} Action
 * @property {Change} change
 * @property {string} verb
 * @property {string} done
 * @property {string} [how]
 */

/** @param {string} folder @returns {Action} */
export function moving(folder) {
  if (folder === "archive") return { change: { folder }, verb: "Archive", done: "archived" };
  return { change: { folder }, verb: "Move", done: "moved", how: `to ${lastName(folder)}` };
}

/** @param {boolean} seen @returns {Action} */
export function marking(seen) {
  return { change: { seen }, verb: "Mark", done: "marked", how: seen ? "as read" : "as unread" };
}

/** @param {boolean} starred @returns {Action} */
export function starring(starred) {
  const [verb, done] = starred ? ["Star", "starred"] : ["Unstar", "unstarred"];
  return { change: { starred }, verb, done };
}

/** @param {string} tag @param {boolean} add @returns {Action} */
export function tagging(tag, add) {
  const how = `“${lastName(tag)}”`;
  if (add) return { change: { add_tags: [tag] }, verb: "Tag", done: "tagged", how };
  return { change: { remove_tags: [tag] }, verb: "Untag", done: "untagged", how };
}

/** @type {Action} */
export const RESTORING = { change: { restore: true }, verb: "Restore", done: "restored" };

/** @type {Action} */
export const NOT_SPAM = { ...RESTORING, verb: "Mark", done: "marked", how: "as not spam" };

const INBOX_ONLY = "Only mail that is in the inbox is archived.";

/** @param {Target | null} chosen @param {Action} action */
export async function apply(chosen, { change, verb, done, how = "" }) {
  if (!chosen) return;
  demand("organise");
  const deed = { change };
  // In a list that mixes folders, mail that is filed, sent or unfinished is not archived.
  const inboxOnly = change.folder === "archive" && !isFromFolder(chosen);
  const target = inboxOnly ? partIn(chosen, "inbox") : chosen;
  if (inboxOnly && !target.rows.length && !target.rest?.count) return toast(INBOX_ONLY);
  const doing = `${verb} ${described(target)} ${how}`.trim();
  if (target.all) {
    const fate = `${target.rest ? "It runs in the background. " : ""}You can undo this.`;
    const text = inboxOnly ? `${INBOX_ONLY} ${fate}` : fate;
    if (!(await confirmed({ title: `${doing}?`, text, action: verb }))) return;
  }
  if (change.seen === false && isOpen(target)) closeReader();
  await carryOut(target, deed, doing, `${done} ${how}`.trim());
}

/** @param {Target | null} target */
export async function destroy(target) {
  if (!target) return;
  demand("organise");
  const doing = `Delete ${described(target)} forever`;
  const question = { title: `${doing}?`, text: NO_UNDO, action: "Delete forever" };
  if (!(await confirmed({ ...question, danger: true }))) return;
  await carryOut(target, { destroy: true }, doing, "deleted forever");
}

/** Destroys what the open Trash or Spam shows. The server spares mail that has come since. */
export async function emptyBin() {
  if (!list.rows || list.loading) return;
  demand("organise");
  const { page, stretch } = list.rows;
  const rest = { state: page.state, except: [], count: stretch.total, exact: true };
  const target = { ...rowTarget(), rest, all: true, whole: true };
  const doing = `Empty ${lastName(target.in)}`;
  const text = `This deletes ${described(target)} forever. ${NO_UNDO}`;
  if (!(await confirmed({ title: `${doing}?`, text, action: doing, danger: true }))) return;
  await carryOut(target, { destroy: true }, doing, "deleted forever");
}

/** What opening does. It is no deed of the user's, so it is not announced and not undone. */
export function markOpened(/** @type {Target} */ target) {
  if (!may("organise")) return;
  const deed = { change: { seen: true } };
  return shownAtOnce(target, deed, () => inTurn(() => doToRows(target, deed, new Outcome())));
}

/**
 * Does a deed, and says what came of it.
 * @param {Target} target
 * @param {Deed} deed
 * @param {string} doing "Move 3 messages to Work"
 * @param {string} done "moved to Work"
 */
async function carryOut(target, deed, doing, done) {
  const outcome = new Outcome();
  const keepSnoozes = "change" in deed && deed.change.folder ? noteSnoozes(target) : undefined;
  const work = (target.rest ? toWholeList : toRows)(target, deed, doing, outcome)
    .catch((error) => blameDeleted(error, [...namedBy(deed), target.in]))
    .catch((error) => {
      if (error instanceof Problem) return error;
      throw error;
    });
  const what = () => `${tally(target, outcome)} ${done}`;
  const snoozeAgain = keepSnoozes?.(work);
  const needed = wayBack(target, deed);
  const takeBack = async () => {
    const verdict = await reverse(outcome, work, needed);
    if (!verdict) await snoozeAgain?.();
    return verdict;
  };
  const undo = "change" in deed ? undoable(what, takeBack) : irreversible(what);
  const failure = await work;
  if (outcome.recalled) return;
  const changed = outcome.messages > 0;
  if (!changed && !outcome.task && !outcome.deferred) undo.forget();
  const offer = "change" in deed && (outcome.undo.length || outcome.task) ? { undo } : {};
  if (failure) {
    const tried = doing.charAt(0).toLowerCase() + doing.slice(1);
    const text = changed ? `${what()}, but not the others.` : `Could not ${tried}.`;
    return toast(`${text} ${failure.message}`, { ...offer, failed: true });
  }
  if (outcome.deferred) return toast(DEFERRED);
  const { missed, gone } = outcome;
  const notes = [
    missed.size && `Left alone: ${counted(missed.size, "message")} that came or moved since.`,
    gone.size && `${counted(gone.size, nounOf(target))} had been deleted elsewhere.`,
  ].filter(Boolean);
  if (notes.length)
    return toast(`${changed ? what() : `Nothing ${done}`}. ${notes.join(" ")}`, offer);
  // One star is its own announcement.
  const isStar = "change" in deed && deed.change.starred !== undefined;
  if (isStar && target.rows.length === 1 && !target.all) return;
  toast(changed ? what() : "Nothing needed changing", offer);
}

/** How much has changed. The server counts a whole list in messages. @param {Target} target @param {Outcome} outcome */
function tally({ threads, rest, rows }, { conversations, messages }) {
  if (!threads || rest) return counted(messages, "message");
  return counted(Math.min(conversations, rows.length), "conversation");
}

/** The folders and tags that the undo of a deed needs. @param {Target} target @param {Deed} deed */
function wayBack(target, deed) {
  const { folder, remove_tags = [] } = "change" in deed ? deed.change : {};
  if (!folder) return remove_tags;
  return isFromFolder(target) ? [target.in, folder] : [folder];
}

/** The folder and the tags that a deed names. @param {Deed} deed */
function namedBy(deed) {
  const { folder, add_tags = [], remove_tags = [] } = "change" in deed ? deed.change : {};
  return [folder, ...add_tags, ...remove_tags];
}

/**
 * @param {Target} target
 * @param {Deed} deed
 * @param {string} doing
 * @param {Outcome} outcome
 */
function toRows(target, deed, doing, outcome) {
  /** @param {Advance} [advance] */
  const work = (advance) => doToRows(target, deed, outcome, advance);
  const send = () => inTurn(() => (target.rows.length > MANY ? withProgress(doing, work) : work()));
  return whileShown(target, deed, send);
}

/**
 * Shows a deed as done while it is sent, and moves on from the rows that it takes away.
 * @param {Target} target
 * @param {Deed} deed
 * @param {() => Promise<void>} send
 */
export async function whileShown(target, deed, send) {
  const ticked = selection.value;
  const wasOpen = isOpen(target);
  const rows = list.rows;
  const total = rows?.stretch.total;
  const result = shownAtOnce(target, deed, send);
  const someLeft = rows?.stretch.total !== total;
  const leaving = someLeft || !("change" in deed) || deed.change.folder || deed.change.restore;
  if (leaving && target.rows.some(({ id }) => ticked.rows.has(id))) tickNone();
  if (leaving && wasOpen) moveOn(someLeft);
  try {
    await result;
  } catch (error) {
    if (leaving && rows === list.rows && !tickedCount()) selection.set(ticked);
    reviewTicks();
    throw error;
  }
}

/**
 * It may take minutes, so later changes do not wait for it.
 * @param {Target} target
 * @param {Deed} deed
 * @param {string} doing
 * @param {Outcome} outcome
 */
async function toWholeList(target, deed, doing, outcome) {
  tickNone();
  closeReader();
  await withProgress(doing, async (advance) => {
    await inTurn(async () => {});
    if (target.rest) await doToRest(target, target.rest, deed, outcome, advance);
    await doToRows(target, deed, outcome);
  }).finally(noteChange);
}

/**
 * @template T
 * @param {Target} target
 * @param {Deed} deed
 * @param {() => Promise<T>} send
 */
function shownAtOnce(target, deed, send) {
  const { rows } = list;
  // What becomes of a conversation when one message of it changes is for the server to say.
  if (!rows || (rows.listing.threads && !target.threads)) return send();
  const ids = new Set(target.rows.map(({ id }) => id));
  /** @param {Row} row */
  const edit = (row) => {
    if (!ids.has(target.threads ? row.thread : row.id)) return row;
    return "change" in deed ? foreseen(row, deed.change, rows.listing) : null;
  };
  return rows.whileEditing(edit, send);
}

/** @param {Target} target */
function isOpen({ threads, rows }) {
  const open = reading.value;
  const [shown] = open?.rows ?? [];
  if (!open || !shown || (open.threads && !threads)) return false;
  return rows.some(({ id }) => id === (threads ? shown.thread : shown.id));
}

/** What was open is gone. Beside the list the next takes its place; over it, the list returns. */
function moveOn(/** @type {boolean} */ hasNext) {
  if (hasNext && list.visible && list.cursor) readAlong();
  else closeReader();
}
