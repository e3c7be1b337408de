// Starting and ending a message. One is written at a time; starting another saves the first.

/** @import { Message, Summary } from "../api/types.js" */
/** @import { Kind } from "./responses.js" */

import { Problem } from "../api/http.js";
import { getMessage } from "../api/mailbox.js";
import { getDraft } from "../api/writing.js";
import { demand, may } from "../mail/rights.js";
import { NO_UNDO } from "../mail/undo.js";
import { confirmed } from "../ui/dialog.js";
import { toast } from "../ui/toast.js";
import { announce } from "./announce.js";
import { hasBackups } from "./backups.js";
import { draftOf, faultOf } from "./draft.js";
import { composePanel } from "./panel.js";
import { newDraft, responseTo } from "./responses.js";
import { Writing } from "./writing.js";

/** @type {{writing: Writing, panel: ReturnType<typeof composePanel>, opener: Element | null} | null} */
let current = null;

addEventListener("beforeunload", (event) => {
  if ([...Writing.all].some((writing) => writing.atRisk)) event.preventDefault();
});

export async function compose() {
  demand("send");
  if (current) await holdingKeys(closeComposer);
  if (!current) open(new Writing({ draft: newDraft() }));
}

/** @param {Kind} kind @param {Summary | Message | undefined} original */
export async function respond(kind, original) {
  if (!original) return;
  demand("send");
  const { result: draft, typed } = await holdingKeys(async () => {
    const message = "text" in original ? original : await getMessage(original.id);
    const draft = await responseTo(kind, message);
    await closeComposer();
    return draft;
  });
  // Of two that were asked for at once, the first stays.
  if (!current) open(new Writing({ draft })).type(typed);
}

/** @param {string} draftId */
export async function editDraft(draftId) {
  if (current?.writing.state.version?.id === draftId) return current.panel.focus();
  await closeComposer();
  const stored = await getDraft(draftId);
  if (!current) open(new Writing({ draft: draftOf(stored), version: stored.version }));
}

/** Opens one message that lost its window, and saves any others in Drafts. */
export async function restoreUnsaved() {
  if (!may("send")) return;
  for (const writing of await Writing.recovered()) {
    if (!current) {
      open(writing);
      continue;
    }
    writing.onSaved = () => {
      writing.end();
      if (writing.state.version) toast("A message that you were writing is saved in Drafts");
    };
  }
}

/** Throws, and leaves it open, if what was typed cannot be saved. */
export async function closeComposer() {
  if (!current) return;
  const { writing, panel } = current;
  let inDrafts = false;
  try {
    await panel.files.uploaded();
    await writing.save();
    inDrafts = await isInDrafts(writing);
    while (writing.unsaved && !writing.ended) await writing.save();
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    const why = writing.state.sending ? "not known whether it was sent" : "not saved";
    throw new Problem(error.code, `Your message stays open, as it is ${why}. ${error.message}`);
  }
  if (writing.ended) return;
  writing.end();
  remove(writing);
  const { task, edited, warning } = writing.state;
  const fault = faultOf(writing.draft);
  if (task && edited) toast("Your message was sent. What you changed afterwards is a new draft.");
  else if (task) announce(task);
  else if (inDrafts && warning) toast(`${warning} What you had here is a new draft.`);
  else if (inDrafts) toast(fault ? `Saved in Drafts, but ${fault}` : "Saved in Drafts");
}

/** Whether this browser holds writing that the server lacks, in any tab and of any account. */
export function hasUnsavedWriting() {
  return hasBackups() || [...Writing.all].some((writing) => writing.unsaved);
}

/** Drops what this tab is writing, and its backups. Nothing of it is saved or sent afterwards. */
export function abandonComposer() {
  for (const writing of Writing.all) {
    writing.end();
    remove(writing);
  }
}

/** Whether this window saved it there, and no other has sent it since. @param {Writing} writing */
async function isInDrafts({ state: { version }, status }) {
  if (!version || !status.value) return false;
  try {
    return Boolean(await getDraft(version.id));
  } catch (error) {
    if (error instanceof Problem) return false;
    throw error;
  }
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

/** @param {Writing} writing */
function open(writing) {
  const actions = { send: () => send(writing), discard: () => discard(writing) };
  const panel = composePanel(writing, { ...actions, close: closeComposer });
  current = { writing, panel, opener: document.activeElement };
  document.body.append(panel.element);
  panel.focus();
  return panel;
}

/** @param {Writing} writing */
function remove(writing) {
  if (current?.writing !== writing) return;
  current.panel.element.remove();
  const opener = current.opener?.isConnected ? current.opener : document.getElementById("rows");
  if (opener instanceof HTMLElement) opener.focus();
  current = null;
}

/** @param {Writing} writing */
async function send(writing) {
  const task = await writing.send((warning) =>
    confirmed({
      title: "Send it again?",
      text: `${warning} Sending what is here makes another message.`,
      action: "Send again",
      danger: true,
    }),
  );
  if (!task) return;
  remove(writing);
  toast("Sending…");
  announce(task);
}

/** @param {Writing} writing */
async function discard(writing) {
  const question = { title: "Discard this draft?", text: NO_UNDO };
  const written = writing.unsaved || writing.state.version;
  if (written && !(await confirmed({ ...question, action: "Discard", danger: true }))) return;
  const deleted = await writing.discard();
  remove(writing);
  if (writing.state.task) toast("Your message had already been sent.");
  else if (!deleted && !may("send")) toast("What was saved stays in the mailbox’s Drafts.");
  else if (!deleted) toast("The draft was changed elsewhere, and that version stays in Drafts.");
  else if (writing.state.warning) toast(writing.state.warning);
}
