// Turns a target into the API's batches. Each says what the user saw, so that the server leaves
// alone whatever has arrived or moved since.

/** @import { Change, Task } from "../api/types.js" */
/** @import { Row } from "./listing.js" */
/** @import { Rest, Target } from "./targets.js" */

import { isProblem } from "../api/http.js";
import { batch, finished, getThread, tz } from "../api/mailbox.js";
import { isBin } from "./collections.js";
import { isIn } from "./listing.js";

const BATCH_LIMIT = 1000;

/** @typedef {{change: Change} | {destroy: true}} Deed */
/** A batch that takes something back. @typedef {{change: Change, if?: {folder?: string}}} Step */
/** @typedef {(step: {done: number, total: number | null}) => void} Advance */

/** What some batches did. It is filled as they are answered, so it outlasts a failure midway. */
export class Outcome {
  messages = 0;
  conversations = 0;
  /** The messages that had come or changed meanwhile. @type {Set<string>} */
  missed = new Set();
  /** The rows that had been destroyed meanwhile. @type {Set<string>} */
  gone = new Set();
  /** What takes it back. @type {Step[]} */
  undo = [];
  /** The task that does it to a long list, while there may be something to undo. @type {string | undefined} */
  task;
  /** Whether the user has asked to undo it. */
  recalled = false;
  /** Whether the server has only accepted some of it, for later. */
  deferred = false;

  /** Sends a batch that names its mail. @param {object} body */
  async add(body) {
    const answer = await batch(body);
    if ("task" in answer) {
      this.deferred = true;
      return;
    }
    this.messages += answer.altered;
    this.conversations += answer.altered_threads;
    for (const id of answer.skipped) this.missed.add(id);
    for (const id of answer.not_found) this.gone.add(id);
    this.undo.push(.../** @type {Step[]} */ (answer.undo));
  }
}

/**
 * @param {Target} target
 * @param {Deed} deed
 * @param {Outcome} outcome
 * @param {Advance} [advance]
 */
export async function doToRows(target, deed, outcome, advance) {
  const within = reach(target, deed);
  const rows = target.messages?.filter((message) => isIn(message, within)) ?? target.rows;
  const threads = target.threads && !target.messages;
  const marks = "change" in deed && !deed.change.folder && !deed.change.restore;
  /** @param {Row} row */
  const asShown = ({ state, folders: [folder] }) => {
    if (threads) return { in: within, state };
    return marks ? {} : { if: { folder } };
  };
  let done = 0;
  for (const [shown, alike] of Map.groupBy(rows, (row) => JSON.stringify(asShown(row)))) {
    for (let start = 0; start < alike.length; start += BATCH_LIMIT) {
      const ids = alike.slice(start, start + BATCH_LIMIT).map(({ id }) => id);
      await outcome.add({ [threads ? "thread_ids" : "ids"]: ids, ...JSON.parse(shown), ...deed });
      done += ids.length;
      advance?.({ done, total: rows.length });
    }
  }
}

/**
 * @param {Target} target
 * @param {Rest} rest its own
 * @param {Deed} deed
 * @param {Outcome} outcome
 * @param {Advance} advance
 */
export async function doToRest(target, { state, asOf, except }, deed, outcome, advance) {
  const except_ids = [];
  for (const id of except) except_ids.push(...(target.threads ? await messagesOf(id) : [id]));
  const select = { in: target.in, q: target.q, tz, state, as_of: asOf, except_ids };
  const only = target.only ? { if: { folder: target.only } } : {};
  const answer = await batch({ select, ...only, ...deed });
  if (!("task" in answer)) return;
  outcome.task = answer.task;
  const count = (/** @type {Task} */ task) => {
    outcome.messages = task.result?.altered ?? 0;
    advance(task);
  };
  count(await finished(answer.task, count));
  if (!outcome.messages) outcome.task = undefined;
}

/** @param {string} thread */
async function messagesOf(thread) {
  try {
    return (await getThread(thread)).messages.map(({ id }) => id);
  } catch (error) {
    if (isProblem(error, "not_found")) return [];
    throw error;
  }
}

/**
 * Which messages of a conversation a deed is for. Its row sums up all of them, so clearing a mark
 * or trashing it takes all. Filing it away from a folder leaves one's own replies in Sent.
 * @param {Target} target
 * @param {Deed} deed
 */
function reach(target, deed) {
  if (target.only) return target.only;
  if (isBin(target.in) || !("change" in deed)) return target.in;
  const { seen, starred, remove_tags, folder } = deed.change;
  if (seen || starred === false || remove_tags || folder === "trash") return "all";
  return target.in;
}
