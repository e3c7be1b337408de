// The server ends a snooze when its message moves. So that Undo brings the time back too, the client
// notes it before the move, and sets it again afterwards.

/** @import { Target } from "../mail/targets.js" */

import { getSnoozeTimes, snoozeUntil } from "../api/later.js";
import { inTurn } from "../mail/turns.js";
import { timedFolder } from "./folders.js";

/** How many messages one request may snooze or wake. */
export const MOST_AT_ONCE = 400;

/** @param {string[]} ids */
export function* inSteps(ids) {
  for (let start = 0; start < ids.length; start += MOST_AT_ONCE)
    yield ids.slice(start, start + MOST_AT_ONCE);
}

/** A time that has passed meanwhile is left out. @param {string[]} ids @param {Map<string, string>} times */
export async function restoreTimes(ids, times) {
  for (const [until, alike] of Map.groupBy(ids, (id) => times.get(id))) {
    if (!until || Date.parse(until) <= Date.now()) continue;
    for (const step of inSteps(alike)) await snoozeUntil({ ids: step }, until);
  }
}

/**
 * Call it just before a move, and what it gives with the move itself. That in turn gives what
 * snoozes the mail again, once it is back.
 * @param {Target} target
 * @returns {(move: Promise<unknown>) => () => Promise<void>}
 */
export function noteSnoozes({ rows, rest, messages = [] }) {
  const folder = timedFolder("Snoozed");
  const isAtStake = rest
    ? folder?.total
    : [...rows, ...messages].some(
        (row) => row.snoozed_until || row.folders.includes(folder?.id ?? ""),
      );
  if (!isAtStake) return () => async () => {};
  // If either cannot be read, the move is still undone.
  const read = () => inTurn(getSnoozeTimes).catch(() => null);
  const before = read();
  return (move) => {
    const after = move.then(read);
    return async () => {
      const [old, left] = await Promise.all([before, after]);
      if (!old || !left) return;
      const ended = [...old.keys()].filter((id) => !left.has(id));
      await inTurn(() => restoreTimes(ended, old));
    };
  };
}
