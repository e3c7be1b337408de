// Times as the user's own clock shows them. Days are counted on the calendar and never as 24 hours,
// so that "tomorrow at 8" is at 8 when daylight saving begins or ends tonight.

import { Problem } from "../api/http.js";

/** @param {Date} from @param {number} days later @param {number} [hour] */
export function daysOn(from, days, hour = 0) {
  return new Date(from.getFullYear(), from.getMonth(), from.getDate() + days, hour);
}

/** @param {number} value @param {number} [width] */
const padded = (value, width = 2) => String(value).padStart(width, "0");

/** As a field for a date holds it. @param {Date} time */
export const dayValue = (time) =>
  `${padded(time.getFullYear(), 4)}-${padded(time.getMonth() + 1)}-${padded(time.getDate())}`;

/** As a field for a time of day holds it. @param {Date} time */
export const clockValue = (time) => `${padded(time.getHours())}:${padded(time.getMinutes())}`;

/** @param {string} day as its field holds it */
export const startOfDay = (day) => new Date(`${day}T00:00`);

/**
 * Of a time that comes twice when the clocks go back, it is the first that is still ahead.
 * @param {string} day
 * @param {string} clock
 */
export function futureTime(day, clock) {
  const refusal = (/** @type {string} */ why) => new Problem("invalid_request", why);
  const now = new Date();
  const first = new Date(`${day}T${clock}`);
  if (!(first < daysOn(now, 3650))) throw refusal("Choose a time within the next ten years.");
  if (clockValue(first) !== clock)
    throw refusal("The clocks go forward on that day, and skip that time. Choose another.");
  const setBack = daysOn(first, 1, 12).getTimezoneOffset() - first.getTimezoneOffset();
  const second = new Date(first.getTime() + setBack * 60_000);
  const time = [first, second].find((one) => one > now && clockValue(one) === clock);
  if (!time) throw refusal("That time has passed. Choose a later one.");
  return time;
}
