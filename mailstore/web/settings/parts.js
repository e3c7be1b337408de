// What the sections of the settings are made of.

/** @import { Child } from "../ui/dom.js" */

import { button, form, submitButton } from "../ui/controls.js";
import { ask } from "../ui/dialog.js";
import { fill, h } from "../ui/dom.js";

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
