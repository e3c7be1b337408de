// What the sections of the settings are made of.

/** @import { Child } from "../ui/dom.js" */

import { button, copyButton, field, form, submitButton } from "../ui/controls.js";
import { ask, openDialog } from "../ui/dialog.js";
import { fill, h } from "../ui/dom.js";
import { fullDate } from "../ui/format.js";

/** @param {string} title @param {Child[]} children */
export function section(title, ...children) {
  return h("section", { "aria-label": title }, h("h3", {}, title), ...children);
}

/**
 * @param {string} action
 * @param {() => Promise<string>} submit says what happened
 * @param {Child[]} fields
 */
export function settingsForm(action, submit, ...fields) {
  const outcome = h("span", { class: "faint", role: "status" });
  const run = async () => {
    outcome.textContent = "";
    outcome.textContent = await submit();
  };
  return form(run, ...fields, h("footer", {}, submitButton(action, ""), outcome));
}

/**
 * A list that is empty until `reload` is called.
 * @param {() => Promise<Child[]>} entries
 * @returns {{element: HTMLElement, reload: () => Promise<void>}}
 */
export function liveList(entries) {
  const element = h("ul", { class: "access" });
  return { element, reload: async () => fill(element, ...(await entries())) };
}

/**
 * @param {string} title
 * @param {(string | false | null | undefined)[]} facts
 * @param {Child[]} controls
 */
export function entry(title, facts, ...controls) {
  const small = h("small", {}, facts.filter(Boolean).join(" · "));
  return h("li", {}, h("span", { class: "grow" }, h("bdi", {}, title), small), ...controls);
}

/**
 * A button that takes something away, after it has asked.
 * @param {{verb: string, title: string, text: string, submit: () => unknown}} what
 */
export function removal({ verb, title, text, submit }) {
  const question = { title: `${verb} “${title}”?`, action: verb, danger: true, submit };
  return button(verb, () => ask(question, h("p", {}, text)));
}

/** @param {string | null} timestamp */
export function lastUse(timestamp) {
  return timestamp ? `last used ${fullDate(timestamp)}` : "never used";
}

/**
 * Shows what the server gives only once.
 * @param {string} label
 * @param {string} value
 * @param {string} advice
 */
export function showSecret(label, value, advice) {
  const secret = h("input", { class: "secret", readonly: true, value, autofocus: true });
  const hint = h("p", { class: "hint" }, `${advice} It cannot be shown again.`);
  const done = button("Done", () => dialog.close(), { class: "button primary" });
  const content = [field(label, secret), hint, h("footer", {}, copyButton(value), done)];
  const dialog = openDialog(`Your new ${label.toLowerCase()}`, "small", ...content);
  dialog.setAttribute("closedby", "closerequest"); // a stray click must not lose it
  secret.select();
}
