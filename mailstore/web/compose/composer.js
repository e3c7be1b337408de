// Starting to write. Each message has a window of its own.

/** @import { Message, Summary } from "../api/types.js" */
/** @import { Target } from "../mail/targets.js" */
/** @import { Attachable } from "./attached-mail.js" */
/** @import { Kind } from "./responses.js" */

import { Problem } from "../api/http.js";
import { getMessage } from "../api/mailbox.js";
import { getDraft } from "../api/writing.js";
import { demand, may } from "../mail/rights.js";
import { draftWith, messagesIn } from "./attached-mail.js";
import { hasBackups } from "./backups.js";
import { DraftWindow } from "./dock.js";
import { draftOf } from "./draft.js";
import { close, discard, send } from "./ending.js";
import { ifNotFound } from "./losses.js";
import { parseMailto } from "./mailto.js";
import { composePanel } from "./panel.js";
import { earlierWindows, noteWindows } from "./reopening.js";
import { newDraft, responseTo } from "./responses.js";
import { returned } from "./undo-send.js";
import { Writing } from "./writing.js";

/** What was asked for to get a window, such as "reply" and an id. @type {WeakMap<Writing, string>} */
const origins = new WeakMap();

addEventListener("beforeunload", (event) => {
  if ([...Writing.all].some((writing) => writing.atRisk)) event.preventDefault();
});

returned.listen((draft) => draft && editDraft(draft.draft_id));

export async function compose() {
  demand("send");
  const blank = windowWhere((one) => origins.get(one) === "new" && !one.state.edited);
  (blank ?? windowFor(new Writing({ draft: newDraft() }), "new")).show();
}

/** @param {string} link a `mailto:` URL */
export async function composeMailto(link) {
  demand("send");
  const { text, ...fields } = parseMailto(link);
  windowFor(new Writing({ draft: { ...newDraft(text), ...fields } })).show();
}

/**
 * A response that is being written already comes to the front.
 * @param {Kind} kind
 * @param {Summary | Message | undefined} original
 */
export async function respond(kind, original) {
  if (!original) return;
  demand("send");
  const { result: draft, typed } = await holdingKeys(async () =>
    responseTo(kind, "text" in original ? original : await getMessage(original.id)),
  );
  const origin = `${kind} ${original.id}`;
  const window =
    windowWhere((one) => origins.get(one) === origin) ?? windowFor(new Writing({ draft }), origin);
  window.show();
  window.panel.type(typed);
}

/** @param {Attachable[] | Target} mail */
export async function forwardAsAttachment(mail) {
  demand("send");
  const draft = draftWith(Array.isArray(mail) ? mail : await messagesIn(mail));
  windowFor(new Writing({ draft })).show();
}

/** @param {string} draftId */
export async function editDraft(draftId) {
  const existing = () => windowWhere((one) => one === Writing.of(draftId));
  const stored = existing() ? null : await getDraft(draftId).catch(ifNotFound);
  const window =
    existing() ??
    (stored && windowFor(new Writing({ draft: draftOf(stored), version: stored.version })));
  if (!window) throw new Problem("not_found", "This draft has been sent or deleted elsewhere.");
  window.show();
}

/** Brings back this tab's windows, and any message that has lost its own. */
export async function restoreUnsaved() {
  if (!may("send")) return;
  for (const { writing, isOpen } of await earlierWindows()) {
    const window = windowFor(writing);
    if (isOpen) window.show();
  }
}

/** Saves and closes every window. Throws, and leaves it open, if one cannot be saved. */
export async function closeComposer() {
  const closing = [...DraftWindow.all].map(close);
  await Promise.allSettled(closing);
  await Promise.all(closing);
}

/** Whether this browser holds writing that the server lacks, in any tab and of any account. */
export function hasUnsavedWriting() {
  return hasBackups() || [...Writing.all].some((writing) => writing.unsaved);
}

/** Drops what this tab is writing, and its backups. Nothing of it is saved or sent afterwards. */
export function abandonComposer() {
  for (const writing of Writing.all) writing.end();
  for (const window of DraftWindow.all) window.remove();
  noteWindows();
}

/** @param {(writing: Writing) => boolean} test */
const windowWhere = (test) => [...DraftWindow.all].find(({ writing }) => test(writing));

/** @param {Writing} writing @param {string} [origin] */
function windowFor(writing, origin = "") {
  origins.set(writing, origin);
  const panel = composePanel(writing, {
    send: (timing) => send(window, timing),
    close: () => close(window),
    discard: () => discard(window),
    minimise: () => window.minimise(),
    resize: () => window.toggleSize(),
  });
  /** @type {DraftWindow} */
  const window = new DraftWindow(writing, panel, () => close(window));
  return window;
}

/**
 * Keys that are typed while a window is on its way would be taken for shortcuts.
 * @template T
 * @param {() => Promise<T>} work
 */
async function holdingKeys(work) {
  let typed = "";
  const hold = (/** @type {KeyboardEvent} */ event) => {
    const inField = event.target instanceof Element && event.target.closest("input, textarea");
    if (inField || event.ctrlKey || event.metaKey) return;
    event.stopImmediatePropagation();
    event.preventDefault();
    if (event.key === "Backspace") typed = typed.slice(0, -1);
    else if (event.key === "Enter") typed += "\n";
    else if ([...event.key].length === 1) typed += event.key;
  };
  addEventListener("keydown", hold, true);
  try {
    return { result: await work(), typed };
  } finally {
    removeEventListener("keydown", hold, true);
  }
}
