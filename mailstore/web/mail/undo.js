// Taking a change back. The server wrote the batches that do it, and they touch only what the
// change did and nobody has changed since.

import { Problem } from "../api/http.js";
import { counted } from "../ui/format.js";
import { toast } from "../ui/toast.js";
import { Outcome } from "./batches.js";
import { inTurn } from "./turns.js";

export const DEFERRED = "Accepted. The change will show when the store is back.";

/** The batches that take back the user's last change. @type {object[]} */
let latest = [];

/** @param {object[]} batches none, if the last change cannot be undone */
export function remember(batches) {
  latest = batches;
}

/** @param {object[]} [batches] by default those of the last change. They are used up. */
export async function undo(batches) {
  await inTurn(() => takeBack(batches ?? latest));
}

/** @param {object[]} batches */
async function takeBack(batches) {
  if (!batches.length) return toast("Nothing to undo");
  const outcome = new Outcome();
  try {
    for (const body of [...batches]) {
      await outcome.add(body);
      batches.shift();
    }
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    const text = `Could not undo${outcome.messages ? " all of it" : ""}. ${error.message}`;
    return toast(text, { failed: true, undo: () => undo(batches) });
  }
  const missed = `${counted(outcome.missed.size, "message")} had changed since`;
  if (outcome.deferred) toast(DEFERRED);
  else if (!outcome.missed.size) toast("Undone");
  else toast(`${outcome.messages ? "Partly" : "Not"} undone: ${missed}`, { failed: true });
}
