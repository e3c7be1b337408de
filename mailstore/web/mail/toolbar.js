// The actions that fit the chosen mail. Those for which there is no room are under "More".

/** @import { Rights } from "../api/sharing.js" */
/** @import { IconName } from "../ui/icons.js" */
/** @import { Target } from "./targets.js" */

import { forwardAsAttachment } from "../compose/composer.js";
import { canSnooze, isSnoozed, snooze, wakeNow } from "../later/snooze.js";
import { iconButton } from "../ui/controls.js";
import { h, present } from "../ui/dom.js";
import { menuButton } from "../ui/menu.js";
import { apply, destroy, marking, moving, NOT_SPAM, RESTORING, starring } from "./actions.js";
import { isBin } from "./collections.js";
import { filedPart, foldersOf, isFromFolder, partIn } from "./fitting.js";
import { pickFolder, pickTag } from "./pickers.js";
import { needs } from "./rights.js";
import { reading } from "./targets.js";

/**
 * @typedef {object} Command
 * @property {string} label
 * @property {IconName} icon
 * @property {(target: Target) => unknown} run
 * @property {boolean} [rare] it is always under "More"
 * @property {Rights} [right] what a rare one needs, if more than the right to organise
 * @property {string} [key] shared by two that take each other's place, and with it the focus
 */

/** In order of importance. @param {Target} target @returns {Command[]} */
function commands(target) {
  const folders = foldersOf(target);
  const binned = folders.every(isBin);
  const archivable = isFromFolder(target)
    ? !binned && target.in !== "archive"
    : folders.includes("inbox");
  /** @type {(Command | false | null)[]} */
  const all = [
    folders.includes("trash") && { label: "Restore", icon: "restore", run: restore },
    folders.includes("spam") && { label: "Not spam", icon: "check", run: rescue },
    archivable && { label: "Archive", icon: "archive", run: (to) => apply(to, moving("archive")) },
    filedPart(target) && { label: "Move to Inbox", icon: "inbox", run: unfile, rare: archivable },
    { label: binned ? "Delete forever" : "Move to Trash", icon: "trash", run: discard },
    target.rows.some(isSnoozed) && { label: "Wake now", icon: "inbox", run: wakeNow },
    ...readCommands(target),
    !target.rest && target.rows.some(canSnooze) && { label: "Snooze", icon: "snooze", run: snooze },
    ...starCommands(target),
    { label: "Move to", icon: "move", run: pickFolder },
    { label: "Tag", icon: "tag", run: pickTag },
    folders.some((folder) => folder !== "spam") && {
      label: "Mark as spam",
      icon: "spam",
      run: (to) => apply(to, moving("spam")),
      rare: binned,
    },
    {
      label: "Forward as attachment",
      icon: "attachment",
      run: forwardAsAttachment,
      rare: true,
      right: "send",
    },
  ];
  return all.filter(present);
}

/** @param {Target} target @returns {(Command | false)[]} */
function readCommands(target) {
  // What is open has been read, though the server may not know yet.
  const seen = target === reading.value ? [true] : target.rows.map((row) => row.seen);
  const some = (/** @type {boolean} */ value) => Boolean(target.rest) || seen.includes(value);
  const mark = (/** @type {boolean} */ value) => ({
    key: "read",
    run: (/** @type {Target} */ to) => apply(to, marking(value)),
  });
  return [
    some(false) && { label: "Mark as read", icon: "read", ...mark(true) },
    some(true) && { label: "Mark as unread", icon: "unread", ...mark(false), rare: some(false) },
  ];
}

/** @param {Target} target @returns {(Command | false)[]} */
function starCommands(target) {
  const all = isStarred(target);
  const some = Boolean(target.rest) || target.rows.some((row) => row.starred);
  const star = (/** @type {boolean} */ value) => ({
    key: "star",
    run: (/** @type {Target} */ to) => apply(to, starring(value)),
  });
  return [
    !all && { label: "Star", icon: "starred", ...star(true) },
    some && { label: "Unstar", icon: "starred", ...star(false), rare: !all },
  ];
}

/**
 * The buttons ask for the target again when pressed, since they outlive its rows. The style sheet
 * hides those that do not fit.
 * @param {() => Target | null} target
 */
export function toolbar(target) {
  const drawn = target();
  const buttons = (drawn ? commands(drawn) : [])
    .filter(({ rare }) => !rare)
    .map(({ label, icon, run, key = label }) => {
      const press = () => {
        const now = target();
        return now && run(now);
      };
      return iconButton(icon, label, press, { "data-key": key });
    });
  const others = () => {
    const now = target();
    if (!now) return [];
    const shown = buttons.filter((button) => button.offsetWidth > 0).map(({ title }) => title);
    const all = commands(now).map((command) => ({ ...command, run: () => command.run(now) }));
    const hidden = all.filter(({ label }) => !shown.includes(label));
    return hidden.length ? hidden : all;
  };
  const attributes = { class: "toolbar", role: "group", "aria-label": "Actions" };
  const more = menuButton("more", "More actions", others);
  return h("div", { ...attributes, ...needs("organise") }, ...buttons, more);
}

/** To the trash or, if it is all in the bins, for good. @param {Target | null} target */
export function discard(target) {
  if (!target) return;
  const [first = "", ...others] = foldersOf(target);
  if (![first, ...others].every(isBin)) return apply(target, moving("trash"));
  // What a long search holds beyond the rows on screen is not known to be in a bin.
  return destroy(target.rest ? partIn(target, others.length ? "trash" : first) : target);
}

/** @param {Target | null} target */
export const toggleStar = (target) => target && apply(target, starring(!isStarred(target)));

/** @param {Target} target */
const isStarred = (target) =>
  target.rest ? target.in === "starred" : target.rows.every((row) => row.starred);

/** @param {Target} target */
const restore = (target) => apply(partIn(target, "trash"), RESTORING);

/** @param {Target} target */
const rescue = (target) => apply(partIn(target, "spam"), NOT_SPAM);

/** @param {Target} target */
const unfile = (target) => apply(filedPart(target), moving("inbox"));
