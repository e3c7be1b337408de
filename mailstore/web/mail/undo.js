// Taking a change back. The server wrote the batches that do it, or noted what its task did. Either
// way it touches only what the change did and nobody has changed since.

/** @import { Step } from "./batches.js" */

import { noteChange } from "../api/connection.js";
import { Problem } from "../api/http.js";
import { finished, undoTask } from "../api/mailbox.js";
import { counted } from "../ui/format.js";
import { toast, withProgress } from "../ui/toast.js";
import { Outcome } from "./batches.js";
import { inTurn } from "./turns.js";

export const DEFERRED = "Accepted. The change will show when the store is back.";
export const NO_UNDO =
  "There is no Undo for this. An admin can bring it back for as long as the server keeps deleted mail.";

/** What takes back the user's last change. @type {Step[]} */
let latest = [];

/** @param {Step[]} steps none, if the last change cannot be undone */
export function remember(steps) {
  latest = steps;
}

/**
 * @param {Step[]} [chosen] by default those of the last change. They are used up.
 * @returns {Promise<void>}
 */
export async function undo(chosen) {
  const outcome = new Outcome();
  /** @type {[Step[], Step[]]} */
  let [steps, left] = [[], []];
  let wasLong = false;
  try {
    const any = await inTurn(async () => {
      steps = chosen ?? latest;
      left = steps.splice(0);
      const count = left.length;
      await sendBatches(left, outcome);
      return count;
    });
    if (!any) return toast("Nothing to undo");
    wasLong = left.length > 0;
    await undoTasks(left);
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    steps.push(...left);
    const text = `Could not undo${outcome.messages ? " all of it" : ""}. ${error.message}`;
    return toast(text, { failed: true, undo: () => undo(steps) });
  }
  const missed = `${counted(outcome.missed.size, "message")} had changed since`;
  if (outcome.deferred) toast(DEFERRED);
  else if (!outcome.missed.size) toast("Undone");
  else
    toast(`${outcome.messages || wasLong ? "Partly" : "Not"} undone: ${missed}`, { failed: true });
}

/** Each step that is done leaves `steps`. @param {Step[]} steps @param {Outcome} outcome */
async function sendBatches(steps, outcome) {
  for (const body of steps.filter((step) => !("task" in step))) {
    await outcome.add(body);
    steps.splice(steps.indexOf(body), 1);
  }
}

/** It may take minutes, so later changes do not wait for it. @param {Step[]} steps */
async function undoTasks(steps) {
  for (const step of [...steps]) {
    const { task } = await undoTask(/** @type {{task: string}} */ (step).task);
    await withProgress("Undo", (advance) => finished(task, advance)).finally(noteChange);
    steps.shift();
  }
}
