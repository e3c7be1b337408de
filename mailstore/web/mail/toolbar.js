/** @import { Target } from "./targets.js" */

import { iconButton } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { apply, destroy, marking, moving, RESTORING, starring } from "./actions.js";
import { isBin } from "./collections.js";
import { pickFolder, pickTag } from "./pickers.js";
import { needs } from "./rights.js";

/**
 * The buttons for a target. They ask for it again when pressed, since they outlive its rows.
 * @param {() => Target | null} target
 */
export function toolbar(target) {
  const binned = isBin(target()?.in ?? "");
  const archived = target()?.in === "archive";
  return h(
    "div",
    { class: "toolbar", role: "group", "aria-label": "Actions", ...needs("organise") },
    binned && iconButton("restore", "Restore", () => apply(target(), RESTORING)),
    archived && iconButton("inbox", "Move to Inbox", () => apply(target(), moving("inbox"))),
    !(binned || archived) &&
      iconButton("archive", "Archive", () => apply(target(), moving("archive"))),
    iconButton("trash", binned ? "Delete forever" : "Move to Trash", () => discard(target())),
    !binned && iconButton("spam", "Mark as spam", () => apply(target(), moving("spam"))),
    h("span", { class: "divider" }),
    iconButton("read", "Mark as read", () => apply(target(), marking(true)), {
      class: "icon-button read",
    }),
    iconButton("unread", "Mark as unread", () => apply(target(), marking(false))),
    iconButton("starred", "Star or unstar", () => toggleStar(target())),
    h("span", { class: "divider" }),
    iconButton("move", "Move to", () => pickFolder(target())),
    iconButton("tag", "Tag", () => pickTag(target())),
  );
}

/** To the trash or, from a bin, for good. @param {Target | null} target */
export function discard(target) {
  return target && isBin(target.in) ? destroy(target) : apply(target, moving("trash"));
}

/** @param {Target | null} target */
export function toggleStar(target) {
  const all = target?.rest ? target.in === "starred" : target?.rows.every((row) => row.starred);
  return apply(target, starring(!all));
}
