// Mail that waits: snoozed, scheduled, or in the outbox.

/** @import { Summary } from "./types.js" */

import { request } from "./http.js";

/** @typedef {{ids: string[]} | {thread_ids: string[]}} Named */
/** @typedef {{task: string, message: Summary}} Outgoing */

/** @returns {Promise<Map<string, string>>} when each snoozed message wakes, by its id */
export async function getSnoozeTimes() {
  const times = new Map();
  let cursor;
  do {
    const page = await request("GET", "/snoozed", { query: { limit: 500, cursor } });
    for (const { id, snoozed_until } of page.items) times.set(id, snoozed_until);
    cursor = page.next;
  } while (cursor);
  return times;
}

/** @param {Named} named @param {string} until @returns {Promise<{ids: string[]}>} */
export const snoozeUntil = (named, until) =>
  request("POST", "/snoozed", { body: { ...named, until } });

/** @param {Named} body @returns {Promise<{ids: string[]}>} */
export const wake = (body) => request("POST", "/snoozed/wake", { body });

/** @param {Named} body @returns {Promise<{ids: string[]}>} */
export const cancelSnooze = (body) => request("POST", "/snoozed/cancel", { body });

/** @param {string} id @param {string} send_at */
export const reschedule = (id, send_at) =>
  request("PATCH", `/scheduled/${encodeURIComponent(id)}`, { body: { send_at } });

/** @param {string} id */
export const sendNow = (id) => request("POST", `/scheduled/${encodeURIComponent(id)}/send`);

/** @returns {Promise<Outgoing[]>} */
export const getOutbox = async () => (await request("GET", "/outbox")).items;

/** @param {string} task */
export const retrySend = (task) => request("POST", `/tasks/${encodeURIComponent(task)}/retry`);

/** @param {string} task */
export const withdrawSend = (task) => request("POST", `/tasks/${encodeURIComponent(task)}/cancel`);
