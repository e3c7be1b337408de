// An import in words: how far it is, and in the end what it added and what it skipped.

/** @import { Import } from "../../api/moving.js" */

import { h } from "../../ui/dom.js";
import { counted, fullDate, number } from "../../ui/format.js";
import { isOnServer, isUploading } from "./importing.js";

const TITLES = {
  uploading: "Uploading…",
  waiting: "Waiting for the server…",
  importing: "Importing…",
  done: "The import is finished.",
  failed: "The import stopped.",
  cancelled: "The import was cancelled.",
};
const ELSEWHERE = "An upload is under way in another tab, or was interrupted.";

/** @param {Import | null} one */
export const isUnderWay = (one) => isUploading() || isOnServer(one);

/** @param {Import} one */
export function headline(one) {
  if (one.status === "uploading" && !isUploading()) return ELSEWHERE;
  return one.status === "done" && one.skipped
    ? "The import is finished, but not everything could be read."
    : TITLES[one.status];
}

/** @param {Import} one */
export function tally({ status, added, already_there: there }) {
  if (status === "uploading" || (status !== "done" && !added && !there)) return "";
  const were = there === 1 ? "was" : "were";
  const rest = there ? ` ${number(there)} ${were} already in your mailbox.` : "";
  return `${counted(added, "message")} ${added === 1 ? "was" : "were"} added.${rest}`;
}

/** All but the headline and the button. @param {Import} one */
export function details(one) {
  const { files, error, notes, progress, created_at } = one;
  const more = files.length > 1 ? ` and ${counted(files.length - 1, "other file")}` : "";
  const advice = isUploading()
    ? "Keep this tab open until the upload is finished. You can close the settings."
    : "You can close this tab. The import goes on without it.";
  const going = [
    h("progress", { value: progress, "aria-label": "Progress of the import" }),
    h("p", { class: "hint" }, advice),
  ];
  return [
    h("small", {}, h("bdi", {}, files[0]?.name), `${more} · ${fullDate(created_at)}`),
    error && h("p", { class: one.status === "failed" ? "refusal" : "hint" }, error),
    tally(one) && h("p", {}, tally(one)),
    ...(isUnderWay(one) ? going : [...notes.map((note) => h("p", {}, note)), ...skips(one)]),
  ];
}

/** @param {Import} one */
function skips({ skipped, reasons }) {
  if (!skipped) return [];
  const unnamed = skipped - reasons.length;
  const lines = unnamed > 0 ? [...reasons, `${number(unnamed)} more are not listed.`] : reasons;
  return [
    h("p", {}, `${counted(skipped, "item")} ${skipped === 1 ? "was" : "were"} skipped:`),
    h("ul", {}, ...lines.map((line) => h("li", {}, line))),
  ];
}
