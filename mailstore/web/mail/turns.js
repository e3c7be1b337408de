import { noteChange } from "../api/connection.js";

/** @type {Promise<unknown>} */
let queue = Promise.resolve();

/**
 * Changes reach the server in the order made. A failure is reported only if the caller awaits it.
 * @template T
 * @param {() => Promise<T>} write
 */
export function inTurn(write) {
  const result = queue.then(write).finally(noteChange);
  queue = result.catch(() => {});
  return result;
}
