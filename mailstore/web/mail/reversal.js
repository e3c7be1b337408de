// Taking back a change to mail. The server wrote the batches that do it, or noted what its task did.
// Either way it touches only what the change did and nobody has changed since.

/** @import { Step } from "./batches.js" */
/** @import { Verdict } from "./undo.js" */

import { noteChange } from "../api/connection.js";
import { isProblem } from "../api/http.js";
import { finished, undoTask } from "../api/mailbox.js";
import { counted } from "../ui/format.js";
import { withProgress } from "../ui/toast.js";
import { Outcome } from "./batches.js";
import { deletionOf, isBin, isDeleted, loadCollections } from "./collections.js";
import { inTurn } from "./turns.js";
import { DEFERRED } from "./undo.js";

/**
 * Each step that is done leaves `done.undo`, so after a failure this does only what is left.
 * @param {Outcome} done
 * @param {Promise<unknown>} doing settles when `done` is complete
 * @param {string[]} needed collections. A task's undo does not tell when it lacks one.
 * @returns {Promise<Verdict | undefined>}
 */
export async function reverse(done, doing, needed) {
  const back = new Outcome();
  /** @type {Set<string>} */
  const notes = new Set();
  done.recalled = true;
  // A task that still runs is stopped by its undo, and need not be waited for.
  let tasks = await undoTasks(done);
  await doing;
  const batches = done.undo.length;
  await inTurn(() => sendBatches(done.undo, back, notes));
  tasks += await undoTasks(done);

  if (back.deferred || done.deferred) return done.deferred ? NOT_YET : DEFERRED;
  if (!tasks && !batches) return "Nothing had changed";
  const gone = tasks ? needed.find(isDeleted) : undefined;
  if (gone) return { failed: `${deletionOf(gone)} Some mail could not be put back as it was.` };
  const missed = back.missed.size + back.gone.size;
  if (missed) notes.add(`${counted(missed, "message")} had changed since.`);
  if (!notes.size) return undefined;
  return { failed: `${back.messages || tasks ? "Partly" : "Not"} undone: ${[...notes].join(" ")}` };
}

const NOT_YET = { failed: "Not undone: the change is still waiting for the store." };

/** It may take minutes, so later changes do not wait for it. @param {Outcome} done */
async function undoTasks(done) {
  if (!done.task) return 0;
  const { task } = await undoTask(done.task);
  await withProgress("Undo", (advance) => finished(task, advance)).finally(noteChange);
  done.task = undefined;
  return 1;
}

/** @param {Step[]} steps @param {Outcome} back @param {Set<string>} notes */
async function sendBatches(steps, back, notes) {
  for (const step of [...steps]) {
    try {
      await back.add(step);
    } catch (error) {
      if (!isProblem(error, "not_found")) throw error;
      await loadCollections();
      const rest = withoutDeleted(step, notes);
      if (rest) await back.add(rest);
    }
    steps.shift();
  }
}

/**
 * What can be done of a step that names a deleted folder or tag. As in the undo of a task, mail
 * whose folder is gone stays where it is, unless that would leave it to be purged.
 * @param {Step} step
 * @param {Set<string>} notes is told what could not be done
 * @returns {Step | null}
 */
function withoutDeleted(step, notes) {
  const { folder, add_tags = [], remove_tags = [], ...flags } = step.change;
  if (folder && isDeleted(folder)) {
    const rescued = isBin(step.if?.folder ?? "");
    const fate = rescued ? "Its mail went to the inbox instead." : "Its mail stays where it is.";
    notes.add(`${deletionOf(folder)} ${fate}`);
    return rescued ? { ...step, change: { folder: "inbox" } } : null;
  }
  if (folder) return step;
  for (const tag of add_tags.filter(isDeleted)) notes.add(deletionOf(tag));
  const standing = (/** @type {string[]} */ tags) => tags.filter((tag) => !isDeleted(tag));
  const tags = { add_tags: standing(add_tags), remove_tags: standing(remove_tags) };
  return { ...step, change: { ...flags, ...tags } };
}
