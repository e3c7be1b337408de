// Gmail's keys, and a few for what Gmail cannot do. The sheet behind "?" is made from this table.

/** @import { Kind } from "../compose/responses.js" */
/** @import { Action } from "../mail/actions.js" */

import { compose, respond } from "../compose/composer.js";
import { COMMANDS, KEYS_ONLY, MODIFIER } from "../editor/commands.js";
import { snooze } from "../later/snooze.js";
import { askWhereToJump } from "../list/jump.js";
import { list } from "../list/list.js";
import { closeReader, open, pivot, sortBy, step } from "../list/navigation.js";
import { isTicked, tick, tickAll, tickedCount, tickNone } from "../list/selection.js";
import { apply, marking, moving } from "../mail/actions.js";
import { shutOut } from "../mail/mailboxes.js";
import { pickFolder, pickPlace, pickTag } from "../mail/pickers.js";
import { currentTarget } from "../mail/targets.js";
import { discard, toggleStar } from "../mail/toolbar.js";
import { undoLast } from "../mail/undo.js";
import { focusedCard, foldAll, scrollReader, stepCard } from "../reader/reader.js";
import { openDialog } from "../ui/dialog.js";
import { h, present } from "../ui/dom.js";
import { shortcuts } from "./preferences.js";
import { focusSearch } from "./search.js";
import { showMailboxes } from "./switcher.js";
import { visit } from "./tree.js";

/** Its keys ("g i" is one after the other), what it does, and the doing. */
/** @typedef {[keys: string[], label: string, run: () => unknown]} Binding */

/** @type {Record<string, Binding[]>} */
const BINDINGS = {
  Move: [
    [["j", "↓"], "Next", () => step(1)],
    [["k", "↑"], "Previous", () => step(-1)],
    [["PageDown"], "A screen down", () => step(list.scroller.screenful - 1)],
    [["PageUp"], "A screen up", () => step(1 - list.scroller.screenful)],
    [["Home"], "First", () => list.select(0)],
    [["End"], "Last", () => list.select(Number.POSITIVE_INFINITY)],
    [["g j"], "Jump to a date or name", askWhereToJump],
    [["/"], "Search", focusSearch],
  ],
  "Go to": [
    [["g i"], "Inbox", () => visit("inbox")],
    [["g s"], "Starred", () => visit("starred")],
    [["g d"], "Drafts", () => visit("drafts")],
    [["g t"], "Sent", () => visit("sent")],
    [["g a"], "All mail", () => visit("all")],
    [["g l"], "A folder or tag", pickPlace],
    [["g m"], "Another mailbox", showMailboxes],
    [["?"], "This sheet", showKeys],
  ],
  Sort: [
    [["1"], "By sender", () => sortBy("sender")],
    [["2"], "By recipient", () => sortBy("recipient")],
    [["3"], "By subject", () => sortBy("subject")],
    [["4"], "By size", () => sortBy("size")],
    [["5"], "By date", () => sortBy("date")],
    [["g f"], "All from this sender", () => pivot("sender")],
    [["g u"], "All with this subject", () => pivot("subject")],
  ],
  Read: [
    [["o", "Enter"], "Open", openSelected],
    [["u"], "Back to the list", closeReader],
    [["n"], "Next message", () => stepCard(1)],
    [["p"], "Previous message", () => stepCard(-1)],
    [[";"], "Unfold all", () => foldAll(false)],
    [[":"], "Fold all", () => foldAll(true)],
    [["Space"], "Scroll the message", () => scrollReader(1)],
    [["Shift+Space"], "Scroll it back", () => scrollReader(-1)],
  ],
  Select: [
    [["x"], "Select", tickSelected],
    [["Shift+↓"], "Select downwards", () => extend(1)],
    [["Shift+↑"], "Select upwards", () => extend(-1)],
    [["* a"], "Select all", tickAll],
    [["* n"], "Select none", tickNone],
    [["Escape"], "Select none, or close", () => (tickedCount() ? tickNone() : closeReader())],
  ],
  Write: [
    [["c"], "Compose", compose],
    [["r"], "Reply", () => answer("reply")],
    [["a"], "Reply all", () => answer("replyAll")],
    [["f"], "Forward", () => answer("forward")],
  ],
  Change: [
    [["e"], "Archive", () => act(moving("archive"))],
    [["#", "Delete"], "Move to Trash", () => discard(currentTarget())],
    [["!"], "Mark as spam", () => act(moving("spam"))],
    [["b"], "Snooze", () => snooze(currentTarget())],
    [["v"], "Move to", () => pickFolder(currentTarget())],
    [["l"], "Tag", () => pickTag(currentTarget())],
    [["s"], "Star or unstar", () => toggleStar(currentTarget())],
    [["I"], "Mark as read", () => act(marking(true))],
    [["U"], "Mark as unread", () => act(marking(false))],
    [["z", "Ctrl+Z"], "Undo, further each time", undoLast],
  ],
};

/** These go with Ctrl or ⌘, and are heard where they act. @type {Record<string, {keys: string, label: string}[]>} */
const CHORDS = {
  Read: [{ keys: "P", label: "Print" }],
  Write: [{ keys: "Enter", label: "Send" }],
  Format: [...COMMANDS, ...KEYS_ONLY],
};

const RUN = new Map(
  Object.values(BINDINGS).flatMap((group) =>
    group.flatMap(([keys, , run]) => keys.map((key) => [key, run])),
  ),
);

/** @type {Record<string, string>} */
const NAMES = { ArrowDown: "↓", ArrowUp: "↑", " ": "Space" };
const SEQUENCE_PAUSE = 2000;

export function listenToKeys() {
  let previous = { name: "", at: 0 };
  addEventListener("keydown", (event) => {
    if (shutOut.value || !isCommand(event)) return;
    const key = isUndo(event) ? "Ctrl+Z" : (NAMES[event.key] ?? event.key);
    const name = event.shiftKey && event.key in NAMES ? `Shift+${key}` : key;
    const follows = event.timeStamp - previous.at < SEQUENCE_PAUSE;
    const sequence = follows ? RUN.get(`${previous.name} ${name}`) : undefined;
    previous = { name: sequence ? "" : name, at: event.timeStamp };
    const run = sequence ?? RUN.get(name);
    if (!run) return;
    event.preventDefault();
    // A key that is held down must not take back a day's work.
    if (!(event.repeat && run === undoLast)) run();
  });
}

/** @param {KeyboardEvent} event */
function isUndo({ key, ctrlKey, metaKey, altKey, shiftKey }) {
  return key.toLowerCase() === "z" && (ctrlKey || metaKey) && !altKey && !shiftKey;
}

/** @param {KeyboardEvent} event */
function isCommand(event) {
  const { key, target, ctrlKey, metaKey, altKey, defaultPrevented } = event;
  if (defaultPrevented || key === "Shift") return false;
  if (!(target instanceof Element) || document.querySelector("dialog[open]")) return false;
  if (target.closest("input, textarea, select, .composer")) return false;
  if (ctrlKey || metaKey || altKey) return isUndo(event);
  if (key.length === 1 && key !== " ") return shortcuts.value;
  // Enter, Space and the arrows mean something of their own on a button or in the reader.
  return key === "Escape" || target === list.scroller.element || target === document.body;
}

/** @param {Action} action */
const act = (action) => apply(currentTarget(), action);

/** @param {Kind} kind */
const answer = (kind) => respond(kind, focusedCard()?.fullest);

async function openSelected() {
  list.step(0);
  const row = await list.selected();
  if (row) await open(row);
}

function tickSelected() {
  list.step(0);
  const row = list.cursor?.row;
  if (row) tick([row], !isTicked(row));
}

/** @param {number} by */
function extend(by) {
  const from = list.cursor?.row;
  list.step(by);
  tick([from, list.cursor?.row].filter(present), true);
}

export function showKeys() {
  const groups = Object.keys({ ...BINDINGS, ...CHORDS }).map((title) => {
    const rows = [
      ...(BINDINGS[title] ?? []).map(([keys, label]) => keyRow(keys, label)),
      ...(CHORDS[title] ?? []).map(({ keys, label }) => keyRow([MODIFIER.sign + keys], label)),
    ];
    return h("section", {}, h("h3", {}, title), h("dl", {}, ...rows));
  });
  const aria = { tabindex: 0, role: "group", "aria-label": "Keys" };
  openDialog("Keyboard shortcuts", "large", h("div", { class: "keys", ...aria }, ...groups));
}

/** @param {string[]} keys @param {string} label */
function keyRow(keys, label) {
  const caps = keys.flatMap((key, index) => [
    index > 0 && "or",
    ...key.split(" ").map((cap) => h("kbd", {}, cap.replace(/^[A-Z]$/, "Shift+$&"))),
  ]);
  return h("div", {}, h("dt", {}, label), h("dd", {}, ...caps));
}
