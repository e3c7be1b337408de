// Whether the mailbox answers its mail, or passes it on, by itself.

/** @import { Vacation } from "../api/filters.js" */

import { getForward, getRules, getVacation } from "../api/filters.js";
import { Problem } from "../api/http.js";
import { sharedId } from "../api/page.js";
import { coalesced } from "../pacing.js";
import { Signal } from "../signal.js";

export const vacation = new Signal(/** @type {Vacation | null} */ (null));

/** Where all mail goes, and where rules send some. A delegate is told neither. */
export const forwards = new Signal(
  /** @type {{all: string[], some: string[]}} */ ({ all: [], some: [] }),
);

/** If it fails, what is shown stays until the next time. */
export const refreshAway = coalesced(async () => {
  try {
    vacation.set(await getVacation());
    if (sharedId) return;
    const all = (await getForward()).to;
    const rules = (await getRules()).filter(({ enabled }) => enabled);
    forwards.set({ all, some: [...new Set(rules.flatMap(({ actions }) => actions.forward_to))] });
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
  }
});

/** @param {Vacation} reply */
export function phaseOf({ enabled, starts_at, ends_at }) {
  if (!enabled) return "off";
  if (ends_at && Date.parse(ends_at) <= Date.now()) return "over";
  return starts_at && Date.parse(starts_at) > Date.now() ? "coming" : "on";
}

/** A reply that ends at midnight was last sent on the day before. @param {string} end */
export const lastDay = (end) => new Date(Date.parse(end) - 1);
