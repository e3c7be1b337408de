/** @import { Attributes, Child, Listener } from "./dom.js" */
/** @import { IconName } from "./icons.js" */

import { Problem } from "../api/http.js";
import { h } from "./dom.js";
import { icon } from "./icons.js";

/**
 * @param {string} label
 * @param {Listener} onclick
 * @param {Attributes} [attributes]
 * @param {IconName} [name]
 */
export function button(label, onclick, attributes = {}, name) {
  const common = { type: "button", class: "button", "data-key": label, onclick };
  return h("button", { ...common, ...attributes }, name && icon(name), h("span", {}, label));
}

/**
 * @param {IconName} name
 * @param {string} label
 * @param {Listener} onclick
 * @param {Attributes} [attributes]
 */
export function iconButton(name, label, onclick, attributes = {}) {
  const common = { type: "button", class: "icon-button", "data-key": label, onclick };
  return h("button", { ...common, title: label, "aria-label": label, ...attributes }, icon(name));
}

/** @param {string} label @param {string} [tone] */
export function submitButton(label, tone = "primary") {
  return h("button", { type: "submit", class: `button ${tone}` }, label);
}

/** Nothing where there is no clipboard, which is on plain http. @param {string} text */
export function copyButton(text) {
  if (!navigator.clipboard) return null;
  const copy = async () => {
    const said = await navigator.clipboard.writeText(text).then(
      () => "Copied",
      () => "Cannot copy",
    );
    element.replaceChildren(said);
  };
  /** @type {HTMLElement} */
  const element = button("Copy", copy, { "aria-live": "polite" });
  return element;
}

/** @param {string} label @param {HTMLElement} control */
export function field(label, control) {
  return h("label", { class: "field" }, h("span", {}, label), control);
}

/**
 * A form that submits once at a time, and shows a refusal above its last child, the buttons.
 * @param {() => unknown} submit
 * @param {Child[]} children
 */
export function form(submit, ...children) {
  const refusal = h("p", { class: "refusal", role: "alert" });
  const element = h("form", { class: "form" }, ...children.toSpliced(-1, 0, refusal));
  element.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    refusal.textContent = "";
    try {
      await submit();
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      refusal.textContent = error.message;
    } finally {
      element.ariaBusy = null;
    }
  });
  return element;
}

/**
 * What stands where there is nothing to show.
 * @param {IconName} name
 * @param {string} title
 * @param {Child[]} more
 */
export function blank(name, title, ...more) {
  return h("div", { class: "blank" }, icon(name), h("strong", {}, title), ...more);
}

/** A name's first letter, on its colour. @param {string} name */
export function avatar(name) {
  const initial = /[\p{L}\p{N}]/u.exec(name)?.[0].toUpperCase() ?? "?";
  return h("span", { class: "avatar", "data-hue": hue(name), "aria-hidden": true }, initial);
}

/**
 * One of eight colours, always the same for one name.
 * @param {string} name
 */
export function hue(name) {
  return [...name].reduce((sum, char) => (sum * 31 + char.charCodeAt(0)) % 65_521, 0) % 8;
}
