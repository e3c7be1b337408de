// What the screens are made of.

/** @import { Child, Listener } from "../ui/dom.js" */

import { Problem } from "../api/http.js";
import { button, field } from "../ui/controls.js";
import { ask } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { fullDate, number } from "../ui/format.js";
import { toast } from "../ui/toast.js";
import { addressInput } from "./inputs.js";
import { refresh } from "./place.js";

/** @typedef {{title: string, actions?: Child[], body: Child[]}} Screen */

const NAMED = 3;
const NEARLY_FULL = 0.9;

/** @param {string} title @param {Child} action @param {Child[]} children */
export function section(title, action, ...children) {
  return h("section", {}, h("header", {}, h("h2", {}, title), action), ...children);
}

/** @param {string} name @param {Child | Child[]} value @param {Child | Child[]} [actions] */
export function fact(name, value, actions) {
  const shown = h("div", { class: "grow" }, ...[value].flat());
  return h("div", {}, h("dt", {}, name), h("dd", {}, shown, ...[actions].flat()));
}

/** @param {Child[]} children */
export const facts = (...children) => h("dl", { class: "facts" }, ...children);

/**
 * A small button. Many on a screen say the same, so its name also says what it is for.
 * @param {string} verb
 * @param {string} object
 * @param {Listener} onclick
 */
export function action(verb, object, onclick) {
  const name = `${verb} ${object}`;
  return button(verb, onclick, { class: "link", "aria-label": name, "data-key": name });
}

/** @param {string} label @param {Listener} onclick */
export const addButton = (label, onclick) =>
  button(label, onclick, { class: "button primary" }, "plus");

/** Browsers have a clipboard only where `isSecureContext` holds. @param {string} words */
export const copy = (words) =>
  navigator.clipboard.writeText(words).then(
    () => toast("Copied"),
    () => toast("The browser did not allow it. Select the text instead.", { failed: true }),
  );

/** The first few, and how many others there are. @param {string[]} names */
export function someOf(names) {
  const others = names.length - NAMED;
  return text(names.slice(0, NAMED).join(", ") + (others > 0 ? ` and ${number(others)} more` : ""));
}

/** Someone else's words, which must not turn the text around them. @param {string} words */
export const text = (words) => h("bdi", {}, words);

/** @param {string[]} names */
export const lines = (names) => h("ul", {}, ...names.map((name) => h("li", {}, text(name))));

/** @param {string} words */
export const faint = (words) => h("span", { class: "faint" }, words);

/** @param {string} words @param {string} href */
export const link = (words, href) => h("a", { href, "data-key": href }, text(words));

/** @param {string} word @param {boolean} [alarming] */
export const chip = (word, alarming) =>
  h("span", { class: alarming ? "chip alarm" : "chip" }, word);

/** @param {string} timestamp */
export const moment = (timestamp) => h("time", { datetime: timestamp }, fullDate(timestamp));

/** In powers of 1,000, as the commands show sizes and as quotas are typed. @param {number} count */
export function bytes(count) {
  const units = ["B", "kB", "MB", "GB", "TB"];
  let value = count;
  for (; value >= 999.95 && units.length > 1; value /= 1000) units.shift();
  return `${number(value)} ${units[0]}`;
}

/** @param {number} used @param {number | null} most @param {(count: number) => string} [spell] */
export function outOf(used, most, spell = number) {
  return most === null ? spell(used) : `${spell(used)} of ${spell(most)}`;
}

/** @param {{usage: number, quota: number | null}} account */
export const isNearlyFull = ({ usage, quota }) => quota !== null && usage >= NEARLY_FULL * quota;

/** @param {{usage: number, quota: number | null}} account */
export function gauge({ usage, quota }) {
  if (quota === null) return h("span", { class: "gauge" }, bytes(usage));
  const look = isNearlyFull({ usage, quota }) ? "gauge alarm" : "gauge";
  const bar = h("progress", { value: usage, max: quota, "aria-hidden": true });
  return h("span", { class: look }, outOf(usage, quota, bytes), bar);
}

/**
 * A dialog that changes something. It then says `done`, and the screen is read again.
 * @param {{title: string, action: string, danger?: boolean, done: string, submit: () => unknown}} options
 * @param {Child[]} children
 */
export function change({ done, submit, ...options }, ...children) {
  // Here and not after `ask`, since the dialog may be closed while the request is under way.
  const make = async () => {
    await submit();
    toast(done);
    refresh();
  };
  return ask({ ...options, submit: make }, ...children);
}

/**
 * As `change`, for what cannot be undone: the admin has to type the name of what is removed.
 * @param {string} name
 * @param {string} warning
 * @param {() => Promise<unknown>} remove
 */
export function removeForGood(name, warning, remove) {
  const typed = addressInput();
  const submit = () => {
    if (typed.value.trim().toLowerCase() === name) return remove();
    throw new Problem("invalid_request", `That is not ${name}. Nothing was removed.`);
  };
  return change(
    { title: `Remove ${name}?`, action: "Remove", danger: true, done: `Removed ${name}`, submit },
    h("p", {}, warning),
    field(`Type ${name} to confirm`, typed),
  );
}
