/** @import { BatchResult, Changes, Collection, Landmark, Message, Summary, Task } from "./types.js" */

import { sleep } from "../pacing.js";
import { counted } from "../ui/format.js";
import { reconnect } from "./connection.js";
import { answer, freshKey, isProblem, Problem, request, url } from "./http.js";

export const tz = Intl.DateTimeFormat().resolvedOptions().timeZone;

/** @param {string} kind @param {string} id */
const path = (kind, id) => `/${kind}/${encodeURIComponent(id)}`;

/** @returns {Promise<{items: Collection[], state: string, trash_days: number | null}>} */
export const getCollections = () => request("GET", "/collections");

/**
 * @param {Pick<Collection, "kind" | "name" | "parent_id">} body
 * @returns {Promise<Collection>}
 */
export const createCollection = (body) => request("POST", "/collections", { body });

/** @param {string} id @param {Partial<Pick<Collection, "name" | "parent_id">>} body */
export const updateCollection = (id, body) => request("PATCH", path("collections", id), { body });

/**
 * @param {string} id
 * @param {boolean} recursive whether those inside it go too
 * @returns {Promise<{task: string} | undefined>} a task if it is large
 */
export const deleteCollection = (id, recursive) =>
  request("DELETE", path("collections", id), { query: { recursive } });

/**
 * @param {Record<string, string | boolean>} query
 * @returns {Promise<{items: Landmark[]}>}
 */
export const getLandmarks = (query) => request("GET", "/landmarks", { query: { ...query, tz } });

/** @param {string} id @returns {Promise<{id: string, subject: string, messages: Summary[]}>} */
export const getThread = (id) => request("GET", path("threads", id));

/** @param {string} id @returns {Promise<Message>} */
export const getMessage = (id) => request("GET", path("messages", id));

/** @param {string} id */
export async function getSource(id) {
  return (await answer("GET", `${path("messages", id)}/raw`, {})).blob();
}

/** @param {string} id */
export const sourceUrl = (id) => url(`${path("messages", id)}/raw`);

/**
 * @param {string} id
 * @param {boolean} remote whether to load images from other hosts
 * @param {string} [attachment_id] of an attached message, to show that one
 */
export const htmlUrl = (id, remote, attachment_id) =>
  url(`${path("messages", id)}/html`, { images: remote ? "remote" : undefined, attachment_id });

/** @param {string} id @param {string} attachment */
export const attachmentUrl = (id, attachment) =>
  url(path("messages", id) + path("attachments", attachment));

/** @param {string} since a state @returns {Promise<Changes>} */
export const getChanges = (since) => request("GET", "/changes", { query: { since } });

/**
 * Gives a task in place of a result for a selection, and for a change that has to wait for the store.
 * @param {object} body
 * @returns {Promise<BatchResult | {task: string}>}
 */
export const batch = (body) =>
  request("POST", "/batch", { body, headers: { "Idempotency-Key": freshKey() } });

/**
 * Mail that later changes moved away, and their undos moved back, is taken back too.
 * @param {string} id a selection's task
 * @returns {Promise<{task: string}>} the one that undoes it
 */
export const undoTask = (id) =>
  request("POST", `${path("tasks", id)}/undo`, {
    query: { returned: true },
    headers: { "Idempotency-Key": freshKey() },
  });

/**
 * Follows a task to its end, and throws if it failed. A lost connection only delays the news.
 * @param {string} id
 * @param {(task: Task) => void} [onProgress]
 */
export async function finished(id, onProgress) {
  for (let pause = 100; ; pause = Math.min(1.5 * pause, onProgress ? 1000 : 60_000)) {
    await sleep(pause);
    try {
      /** @type {Task} */
      const task = await request("GET", path("tasks", id));
      if (task.status === "failed") {
        const part =
          onProgress && task.done ? `It stopped after ${counted(task.done, "message")}. ` : "";
        throw new Problem("failed", part + (task.error ?? "The work failed."));
      }
      if (task.status === "done") return task;
      onProgress?.(task);
    } catch (error) {
      if (!isProblem(error, "offline") && !isProblem(error, "unavailable")) throw error;
      await reconnect();
    }
  }
}
