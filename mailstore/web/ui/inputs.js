import { h } from "./dom.js";

/** @param {string} label @param {boolean} checked */
export function checkbox(label, checked) {
  const input = h("input", { type: "checkbox", checked });
  return { input, element: h("label", { class: "check" }, input, h("bdi", {}, label)) };
}

/** A field for one address or several. @param {string[]} given */
export function addressesInput(given) {
  const input = h("input", {
    value: given.join(", "),
    inputmode: "email",
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: "false",
  });
  return { input, addresses: () => input.value.split(/[\s,;]+/).filter(Boolean) };
}
