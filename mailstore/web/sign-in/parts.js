// What the steps of signing in are made of.

/** @import { Attributes, Child } from "../ui/dom.js" */
/** @import { IconName } from "../ui/icons.js" */

import { Problem } from "../api/http.js";
import { button } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";

/** A place that shows one step at a time, and gives each the focus. */
export function stage() {
  const element = h("div", { class: "steps" });
  const show = (/** @type {Child[]} */ ...children) => {
    fill(element, ...children);
    // The first step is shown before the caller has put the stage on the page.
    queueMicrotask(() => {
      const first = element.querySelector("input:read-write") ?? element.querySelector("button");
      if (first instanceof HTMLElement) first.focus();
    });
  };
  return { element, show };
}

/** @typedef {ReturnType<typeof stage>["show"]} Show */

/**
 * A button for a way in that needs no typing, with room for a refusal. Unlike a form it can be
 * used again before the last try has ended, for a window that is closed never answers.
 * @param {string} label
 * @param {IconName} name
 * @param {() => Promise<unknown>} attempt
 */
export function way(label, name, attempt) {
  const refusal = h("p", { class: "refusal", role: "alert" });
  const run = async (/** @type {MouseEvent} */ click) => {
    if (click.detail > 1) return;
    refusal.textContent = "";
    try {
      await attempt();
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      refusal.textContent = error.message;
    }
  };
  return h("div", { class: "way" }, button(label, run, {}, name), refusal);
}

/** @param {"current-password" | "new-password"} autocomplete */
export function passwordInput(autocomplete) {
  return h("input", { type: "password", required: true, autocomplete });
}

/** Tells a password manager whose password a form holds. @param {string} address */
export function hiddenUsername(address) {
  return h("input", { hidden: true, readonly: true, autocomplete: "username", value: address });
}

/** @param {Attributes} [attributes] */
export function codeInput(attributes = { inputmode: "numeric", autocomplete: "one-time-code" }) {
  const verbatim = { autocomplete: "off", autocapitalize: "off", spellcheck: "false" };
  return h("input", { class: "code", required: true, ...verbatim, ...attributes });
}

/** The new password, if it was typed the same way twice. @param {HTMLInputElement[]} inputs */
export function agreed(...inputs) {
  const [password = "", ...others] = new Set(inputs.map((input) => input.value));
  if (others.length) throw new Problem("invalid_request", "The new passwords differ.");
  return password;
}
