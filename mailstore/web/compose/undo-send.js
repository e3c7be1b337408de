// What follows Send. The server holds the message, so it goes out whatever becomes of this tab, and
// only the server can say whether an Undo came in time.

/** @import { Held, Sent, Timing } from "../api/writing.js" */

import { noteChange } from "../api/connection.js";
import { freshKey, isProblem, Problem } from "../api/http.js";
import { cancelScheduled, getScheduled } from "../api/writing.js";
import { undoable } from "../mail/undo.js";
import { sleep } from "../pacing.js";
import { Signal } from "../signal.js";
import { clamp } from "../ui/dom.js";
import { fullDate } from "../ui/format.js";
import { lastingToast, toast } from "../ui/toast.js";
import { announce, poll } from "./announce.js";
import { ifNotFound } from "./losses.js";

const TOO_LATE = "It is too late to undo. The message has been sent.";
const NOT_SENT = "Your message was not sent. It is back in Drafts, unless it was moved or deleted.";

/** The draft that an Undo has just given back. */
export const returned = new Signal(/** @type {{draft_id: string} | null} */ (null));

/** @param {Sent | Held} sent @param {Timing} timing */
export async function follow(sent, timing) {
  if ("task" in sent) {
    toast("Sending…");
    await announce(sent.task);
  } else if ("delay" in timing) await followHeld(sent, timing.delay);
  else {
    const text = `Scheduled for ${fullDate(sent.send_at)}`;
    const key = freshKey();
    toast(text, { undo: undoable(text, () => takeBack(sent, key)) });
  }
}

/** @param {Held} held @param {number} delay in seconds */
async function followHeld(held, delay) {
  const key = freshKey();
  let [wasAsked, isUndone] = [false, false];
  const undo = undoable("Sending", async () => {
    wasAsked = true;
    const said = await takeBack(held, key);
    isUndone = typeof said === "string";
    dismiss();
    return said;
  });
  const dismiss = lastingToast("Sending…", undo);
  // This browser's clock may be wrong, which then costs only a few requests.
  await sleep(clamp(Date.parse(held.send_at) - Date.now(), 0, 1000 * delay));
  const outcome = await poll(async () => {
    const now = isUndone ? null : await getScheduled(held.id).catch(ifNotFound);
    return now?.send_at && now.send_at <= held.send_at ? undefined : now;
  }).finally(dismiss);
  if (outcome?.sent) await announce(outcome.sent.task, () => (wasAsked ? TOO_LATE : "Sent"));
  else if (!outcome && !isUndone) toast(NOT_SENT, { failed: !wasAsked });
}

/** @param {Held} held @param {string} key lets another try learn what a lost answer said */
async function takeBack({ id }, key) {
  try {
    returned.set(await cancelScheduled(id, key));
    return "Not sent. The message is a draft again.";
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    if (isProblem(error, "conflict")) return { failed: TOO_LATE };
    if (isProblem(error, "not_found")) return NOT_SENT;
    throw new Problem(error.code, `${error.message} The message may still go out.`);
  } finally {
    noteChange();
  }
}
