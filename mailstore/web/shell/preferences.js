// What belongs to this browser and not to the account.

import { Signal } from "../signal.js";

/** @template T @param {string} name @param {T} initial @returns {Signal<T>} */
export function remembered(name, initial) {
  const key = `mailstore.${name}`;
  const signal = new Signal(JSON.parse(localStorage.getItem(key) ?? "null") ?? initial);
  signal.listen((value) => localStorage.setItem(key, JSON.stringify(value)));
  return signal;
}

export const theme = remembered("theme", "system");
export const conversations = remembered("conversations", true);
export const shortcuts = remembered("shortcuts", true);
export const richText = remembered("richText", true);
export const collapsed = remembered("collapsed", /** @type {string[]} */ ([]));

/** The account signed in here, or "". Script cannot see the cookie that says the same. */
export const signedIn = remembered("account", "");

export function applyTheme() {
  theme.watch((name) => document.documentElement.setAttribute("data-theme", name));
}
