// The user's changes, in the order made. `z` takes back the newest that still stands, and a
// notice's Undo takes back its own, wherever that is among them.

import { Problem } from "../api/http.js";
import { toast } from "../ui/toast.js";

export const DEFERRED = "Accepted. The change will show when the store is back.";
export const NO_UNDO =
  "There is no Undo for this. You can bring it back from “Recently deleted” for as long as the server keeps it.";

const LEVELS = 100;

/** Refusals that another try would meet again. They must not bar the way to earlier changes. */
const FINAL = ["conflict", "invalid_request", "not_found"];

/** What came of an undo, if not that all went back. @typedef {string | {failed: string}} Verdict */

/**
 * @typedef {object} Entry
 * @property {string | (() => string)} what
 * @property {() => Promise<Verdict | undefined> | Promise<void>} takeBack
 * @property {Promise<boolean>} [undoing] gives false if it failed, and can be tried again
 */

/** The oldest comes first. @type {Entry[]} */
let stack = [];

/**
 * Puts a change on the stack, and gives the function that undoes it, for its notice.
 * @param {Entry["what"]} what such as "3 messages archived"
 * @param {Entry["takeBack"]} takeBack throws a `Problem` if it cannot
 */
export function undoable(what, takeBack) {
  const entry = { what, takeBack };
  stack = [...stack.slice(1 - LEVELS), entry];
  return Object.assign(() => undo(entry), { forget: () => forget(entry) });
}

/**
 * Notes a change that cannot be undone, so that `z` does not take back an earlier one unawares.
 * @param {Entry["what"]} what
 */
export function irreversible(what) {
  return undoable(what, async () => `Cannot be undone: ${told(what)}`);
}

export function undoLast() {
  const entry = stack.findLast(({ undoing }) => !undoing);
  return entry ? undo(entry) : toast("Nothing to undo");
}

/** @param {Entry["what"]} what */
const told = (what) => (typeof what === "string" ? what : what());

/** @param {Entry} entry */
function forget(entry) {
  stack = stack.filter((other) => other !== entry);
}

/** @param {Entry} entry */
async function undo(entry) {
  if (entry.undoing) return;
  const later = stack.slice(stack.indexOf(entry) + 1).flatMap(({ undoing }) => undoing ?? []);
  // A change can only go back from where it left the mail, so later ones must be back first.
  entry.undoing = Promise.all(later).then((ends) => ends.every(Boolean) && attempt(entry));
  if (await entry.undoing) forget(entry);
  else entry.undoing = undefined;
}

/** @param {Entry} entry @returns {Promise<boolean>} whether that is the end of it */
async function attempt(entry) {
  try {
    const verdict = (await entry.takeBack()) || `Undone: ${told(entry.what)}`;
    if (typeof verdict === "string") toast(verdict);
    else toast(verdict.failed, { failed: true });
    return true;
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    const isFinal = FINAL.includes(error.code);
    const again = isFinal ? {} : { undo: () => undo(entry) };
    toast(`Could not undo. ${error.message}`, { failed: true, ...again });
    return isFinal;
  }
}
