// Where the mail of a target is, so that an action is offered for, and done to, the part it fits.

/** @import { Row } from "./listing.js" */
/** @import { Target } from "./targets.js" */

import { list } from "../list/list.js";
import { collections, isBin, isOutgoing } from "./collections.js";

/** Whether it was chosen in a folder, and not in a list that mixes them. @param {Target} target */
export const isFromFolder = (target) => collections.value.get(target.in)?.kind === "folder";

/** Archive, or a folder of the user's. @param {string} folder */
const isFiled = (folder) => folder !== "inbox" && !isBin(folder) && !isOutgoing(folder);

/**
 * The folders that its mail is in. For a long list that mixes them, the rows held stand for the rest.
 * @param {Target} target
 */
export function foldersOf(target) {
  if (isFromFolder(target) && !target.q) return [target.in];
  const held = (target.rest && list.rows?.stretch.items) || [];
  // A conversation that is partly in a bin shows without that part.
  const shown = (/** @type {Row} */ { folders }) =>
    folders.every(isBin) ? folders : folders.filter((folder) => !isBin(folder));
  return [...new Set([...target.rows, ...held].flatMap(shown))];
}

/**
 * The part of a target that is in one folder.
 * @param {Target} target
 * @param {string} folder
 * @returns {Target}
 */
export function partIn(target, folder) {
  if (target.in === folder && !target.q) return target;
  const part = { ...rowsWhere(target, ({ folders }) => folders.includes(folder)), only: folder };
  if (!target.rest) return part;
  const most = collections.value.get(folder)?.[target.threads ? "threads" : "total"] ?? 0;
  const rest = { ...target.rest, count: Math.min(target.rest.count, most), exact: false };
  return { ...part, rest };
}

/**
 * What "Move to Inbox" takes. Of conversations and long lists that mix folders, which cannot be
 * told apart message by message, it is what has been archived.
 * @param {Target} target
 */
export function filedPart(target) {
  if (isFromFolder(target) && !target.q) return isFiled(target.in) ? target : null;
  if (target.threads || target.rest)
    return foldersOf(target).includes("archive") ? partIn(target, "archive") : null;
  const part = rowsWhere(target, ({ folders }) => folders.some(isFiled));
  return part.rows.length ? part : null;
}

/** @param {Target} target @param {(row: Row) => boolean} fits @returns {Target} */
function rowsWhere(target, fits) {
  const rows = target.rows.filter(fits);
  return { ...target, rows, whole: target.whole && rows.length === target.rows.length };
}
