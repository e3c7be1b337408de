// The windows that a tab had before it was loaded again. Text that the server lacks comes back from
// its backup. Of the rest, the tab remembers only which drafts they showed.

import { Problem } from "../api/http.js";
import { getDraft } from "../api/writing.js";
import { account, mailbox } from "../mail/account.js";
import { DraftWindow } from "./dock.js";
import { draftOf } from "./draft.js";
import { Writing } from "./writing.js";

const key = () => `mailstore.windows.${account.value.id}@${mailbox.value.id}`;

/** @returns {Promise<{writing: Writing, isOpen: boolean}[]>} */
export async function earlierWindows() {
  /** @type {[string, boolean][]} */
  const noted = JSON.parse(sessionStorage.getItem(key()) ?? "[]");
  const wasOpen = new Map(noted);
  const unsaved = await Writing.recovered();
  const others = [...wasOpen.keys()].filter((id) => !Writing.of(id));
  const saved = (await Promise.all(others.map(reopened))).flat();
  // A phone may drop a hidden page without any further event.
  document.addEventListener("visibilitychange", noteWindows);
  addEventListener("pagehide", noteWindows);
  return [...saved, ...unsaved].map((writing) => ({
    writing,
    isOpen: wasOpen.get(writing.state.version?.id ?? "") ?? true,
  }));
}

export function noteWindows() {
  const noted = [...DraftWindow.all].flatMap(({ writing: { state }, isOpen }) =>
    state.version ? [[state.version.id, isOpen]] : [],
  );
  if (noted.length) sessionStorage.setItem(key(), JSON.stringify(noted));
  else sessionStorage.removeItem(key());
}

/** One that cannot be read is gone, or safe in Drafts. @param {string} id */
async function reopened(id) {
  try {
    const stored = await getDraft(id);
    return Writing.of(id) ? [] : [new Writing({ draft: draftOf(stored), version: stored.version })];
  } catch (error) {
    if (error instanceof Problem) return [];
    throw error;
  }
}
