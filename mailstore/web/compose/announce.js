// Telling how the first attempt to send a message went. What follows shows on the message itself.

/** @import { Task } from "../api/types.js" */

import { noteChange, reconnect } from "../api/connection.js";
import { isProblem, request } from "../api/http.js";
import { sleep } from "../pacing.js";
import { counted } from "../ui/format.js";
import { toast } from "../ui/toast.js";

/** @typedef {{email: string, status: "pending" | "sent" | "failed", detail: string | null}} Outcome */

const LONGEST_PAUSE = 10_000;

/** @param {string} task @param {() => string} success gives the words for when all went well */
export async function announce(task, success = () => "Sent") {
  const outcomes = await attempted(task);
  const failed = outcomes.filter(({ status }) => status === "failed");
  const pending = outcomes.filter(({ status }) => status === "pending");
  const sent = outcomes.length - failed.length - pending.length;
  const troubles = [
    failed[0] && `Your message was not delivered to ${named(failed)}. ${failed[0].detail}`,
    pending[0] && `The message to ${named(pending)} is delayed, and the server keeps trying.`,
  ].filter(Boolean);
  const others = sent ? [`It has gone out to ${counted(sent, "other recipient")}.`] : [];
  if (troubles.length) toast([...troubles, ...others].join(" — "), { failed: true });
  else toast(success());
  noteChange();
}

/** Waits until every recipient has been tried. @param {string} id */
function attempted(id) {
  return poll(async () => {
    /** @type {Task & {result: {recipients: Outcome[]} | null}} */
    const { result } = await request("GET", `/tasks/${encodeURIComponent(id)}`);
    const isTried = result?.recipients.every(({ status, detail }) => status === "sent" || detail);
    return isTried ? result?.recipients : undefined;
  });
}

/**
 * Asks ever less often, and through any outage, until the answer is not undefined.
 * @template T
 * @param {() => Promise<T | undefined>} ask
 * @returns {Promise<T>}
 */
export async function poll(ask) {
  for (let pause = 100; ; pause = Math.min(1.5 * pause, LONGEST_PAUSE)) {
    await sleep(pause);
    try {
      const answer = await ask();
      if (answer !== undefined) return answer;
    } catch (error) {
      if (!isProblem(error, "offline") && !isProblem(error, "unavailable")) throw error;
      await reconnect();
    }
  }
}

/** @param {Outcome[]} outcomes */
function named(outcomes) {
  const more = outcomes.length > 1 ? ` and ${outcomes.length - 1} more` : "";
  return `${outcomes[0]?.email}${more}`;
}
