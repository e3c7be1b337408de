// Snoozing mail, waking it early, and taking either back.

/** @import { Named } from "../api/later.js" */
/** @import { Row } from "../mail/listing.js" */
/** @import { Target } from "../mail/targets.js" */

import { Problem } from "../api/http.js";
import { cancelSnooze, getSnoozeTimes, snoozeUntil, wake } from "../api/later.js";
import { whileShown } from "../mail/actions.js";
import { Outcome } from "../mail/batches.js";
import { isBin, isOutgoing } from "../mail/collections.js";
import { demand } from "../mail/rights.js";
import { nounOf } from "../mail/targets.js";
import { inTurn } from "../mail/turns.js";
import { undoable } from "../mail/undo.js";
import { counted, fullDate } from "../ui/format.js";
import { pickTime } from "../ui/time-picker.js";
import { toast } from "../ui/toast.js";
import { timedFolder } from "./folders.js";
import { inSteps, MOST_AT_ONCE, restoreTimes } from "./snooze-times.js";

/** @param {Row} row */
export const canSnooze = ({ folders, send_at }) =>
  !send_at && folders.some((folder) => !isBin(folder) && !isOutgoing(folder));

/** @param {Row} row */
export const isSnoozed = ({ snoozed_until }) => Boolean(snoozed_until);

/** Asks for the time. Mail that is snoozed already gets the new one. @param {Target | null} chosen */
export async function snooze(chosen) {
  if (!chosen) return;
  const target = partOf(chosen, canSnooze);
  if (!target.rows.length || isBin(target.in))
    return toast("Drafts, sent mail, spam and trash cannot be snoozed.");
  const old = (target.messages ?? target.rows).find(isSnoozed)?.snoozed_until;
  const current = old ? new Date(old) : undefined;
  const time = await pickTime({ title: "Snooze until", action: "Snooze", current });
  if (!time) return;
  const until = time.toISOString();
  const folder = timedFolder("Snoozed")?.id ?? "snoozed";
  const done = `snoozed until ${fullDate(until)}`;
  /** @param {string[]} ids */
  const stillDue = async (ids) => {
    const times = await getSnoozeTimes();
    return ids.filter((id) => Date.parse(times.get(id) ?? "") === time.getTime());
  };
  await change(target, folder, done, (named) => snoozeUntil(named, until), stillDue);
}

/** @param {Target} chosen */
export function wakeNow(chosen) {
  const target = partOf(chosen, (row) => chosen.threads || isSnoozed(row));
  return change(target, "inbox", "back in the inbox", wake, stillInInbox);
}

/** Asks with a batch that changes nothing, which names the others. @param {string[]} ids */
async function stillInInbox(ids) {
  const inbox = { folder: "inbox" };
  const answers = new Outcome();
  for (const step of inSteps(ids)) await answers.add({ ids: step, if: inbox, change: inbox });
  return ids.filter((id) => !answers.missed.has(id) && !answers.gone.has(id));
}

/** @param {Target} target @param {(row: Row) => boolean} fits @returns {Target} */
function partOf(target, fits) {
  demand("organise");
  if (target.rest)
    throw new Problem("too_large", "This list is too long for that. Select some of its rows.");
  return { ...target, rows: target.rows.filter(fits) };
}

/**
 * @param {Target} target
 * @param {string} folder where it goes
 * @param {string} done
 * @param {(named: Named) => Promise<{ids: string[]}>} send
 * @param {(ids: string[]) => Promise<string[]>} untouched those that are as `send` left them
 */
async function change(target, folder, done, send, untouched) {
  /** @type {Map<string, string>} */
  let before = new Map();
  /** @type {string[]} */
  const changed = [];
  let count = 0;
  const work = async () => {
    before = await getSnoozeTimes();
    for (const rows of requestsOf(target.rows)) {
      const ids = rows.map(({ id }) => id);
      changed.push(...(await send(target.threads ? { thread_ids: ids } : { ids })).ids);
      count += rows.length;
    }
  };
  const takeBack = async () => {
    const mine = await untouched(changed);
    const fresh = mine.filter((id) => !before.has(id));
    for (const ids of inSteps(fresh)) await cancelSnooze({ ids });
    await restoreTimes(mine, before);
    if (mine.length === changed.length) return undefined;
    const others = counted(changed.length - mine.length, "message");
    return { failed: `${mine.length ? "Partly" : "Not"} undone: ${others} had changed since.` };
  };
  const what = () => `${counted(count, nounOf(target))} ${done}`;
  const undo = undoable(what, () => inTurn(takeBack));
  try {
    await whileShown(target, { change: { folder } }, () => inTurn(work));
    toast(changed.length ? what() : "Nothing needed changing", changed.length ? { undo } : {});
  } catch (error) {
    if (!(error instanceof Problem) || !changed.length) throw error;
    toast(`${what()}, but not the others. ${error.message}`, { undo, failed: true });
  } finally {
    if (!changed.length) undo.forget();
  }
}

/** The server's limit counts the messages of conversations. @param {Row[]} rows */
function* requestsOf(rows) {
  let [start, messages] = [0, 0];
  for (const [index, { count }] of rows.entries()) {
    if (messages && messages + count > MOST_AT_ONCE) {
      yield rows.slice(start, index);
      [start, messages] = [index, 0];
    }
    messages += count;
  }
  if (messages) yield rows.slice(start);
}
