// The course of an import, which goes on when the settings are closed. This tab uploads the files.
// From then on the server works alone, and any tab can follow it.

/** @import { Import } from "../../api/moving.js" */

import { Problem } from "../../api/http.js";
import { beginImport, cancelImport, getImports, putPart, startImport } from "../../api/moving.js";
import { sleep } from "../../pacing.js";
import { Signal } from "../../signal.js";

const LANES = 2;
const PAUSE = 1000;
/** The refusals after which the same request may succeed. */
const PASSING = ["offline", "unavailable", "outcome_unknown", "request_timeout", "unauthorized"];

/** While this tab uploads, `progress` is that of the upload. */
export const latest = new Signal(/** @type {Import | null} */ (null));

/** @type {AbortController | null} */
let upload = null;
let isFollowing = false;

export const isUploading = () => upload !== null;

/** @param {Import | null} one */
export const isOnServer = (one) => one?.status === "waiting" || one?.status === "importing";

addEventListener("beforeunload", (event) => upload && event.preventDefault());

/** Reads how the latest import stands, and gives the limits of a new one. */
export async function refresh() {
  const before = latest.value;
  const { latest: found, ...limits } = await getImports();
  if (!upload && latest.value === before) follow(found);
  return limits;
}

/** Returns once the server has accepted them. @param {File[]} files @param {string} folder */
export async function importFiles(files, folder) {
  const begun = await beginImport(files, folder);
  upload = new AbortController();
  latest.set(begun);
  send(begun, new Blob(files), upload);
}

export async function cancel() {
  upload?.abort();
  upload = null;
  const current = latest.value;
  if (!current) return;
  if (!isOnServer(current)) latest.set({ ...current, status: "cancelled" });
  follow(await cancelImport(current.id));
}

/** @param {Import} begun @param {Blob} bytes @param {AbortController} control */
async function send(begun, bytes, control) {
  const { id, parts, part_size } = begun;
  const { signal } = control;
  let [next, sent] = [0, 0];
  const lane = async () => {
    while (next < parts && !signal.aborted) {
      const part = next++;
      const body = await read(bytes.slice(part * part_size, (part + 1) * part_size));
      await patiently(() => putPart(id, part, body, signal), signal);
      if (!signal.aborted) latest.set({ ...begun, progress: ++sent / parts });
    }
  };
  let outcome;
  try {
    await Promise.all(Array.from({ length: LANES }, lane));
    outcome = await patiently(() => startImport(id), signal);
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    outcome = /** @type {Import} */ ({ ...begun, status: "failed", error: error.message });
  }
  if (signal.aborted || !outcome) return;
  control.abort();
  upload = null;
  follow(outcome);
}

/** @param {Blob} part */
function read(part) {
  return part.arrayBuffer().catch(() => {
    throw new Problem("failed", "A file cannot be read. It may have been moved or changed.");
  });
}

/**
 * Waits out a lost connection or a busy server.
 * @template T
 * @param {() => Promise<T>} attempt
 * @param {AbortSignal} [signal]
 */
async function patiently(attempt, signal) {
  for (let pause = PAUSE; !signal?.aborted; pause = Math.min(2 * pause, 15 * PAUSE)) {
    try {
      return await attempt();
    } catch (error) {
      if (!(error instanceof Problem && PASSING.includes(error.code))) throw error;
      await sleep(pause);
    }
  }
  return undefined;
}

/** @param {Import | null} found */
async function follow(found) {
  latest.set(found);
  if (isFollowing) return;
  isFollowing = true;
  try {
    while (isOnServer(latest.value)) {
      await sleep(PAUSE);
      await patiently(refresh);
    }
  } finally {
    isFollowing = false;
  }
}
