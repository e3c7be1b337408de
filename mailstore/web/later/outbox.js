// Sent mail that has not gone out to everyone.

/** @import { Outgoing } from "../api/later.js" */

import { Problem } from "../api/http.js";
import { getOutbox } from "../api/later.js";
import { collections } from "../mail/collections.js";
import { coalesced, sleep } from "../pacing.js";
import { remembered } from "../shell/preferences.js";
import { Signal } from "../signal.js";

/** Most mail has gone out by then, and so never shows here. */
const GRACE = 1000;

/** The refused messages that the user has seen, by their tasks. */
export const dismissedSends = remembered("dismissed-sends", /** @type {string[]} */ ([]));

export const outbox = new Signal(/** @type {Outgoing[]} */ ([]));

export const loadOutbox = coalesced(async () => {
  const all = await getOutbox();
  outbox.set(all.filter(({ task }) => !dismissedSends.value.includes(task)));
});

/** Only a new message in Sent can add to the outbox, so an empty one is not read otherwise. */
export function watchOutbox() {
  /** @type {number | undefined} */
  let known;
  const refresh = coalesced(async () => {
    const sent = collections.value.get("sent")?.total;
    if (!outbox.value.length && (!sent || sent === known)) {
      known = sent;
      return;
    }
    await sleep(GRACE);
    try {
      await loadOutbox();
      known = sent;
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
    }
  });
  collections.watch(refresh);
  dismissedSends.listen(refresh);
}
