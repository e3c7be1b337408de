// The fields that several dialogs have.

/** @import { Attributes } from "../ui/dom.js" */

import { Problem } from "../api/http.js";
import { button, field } from "../ui/controls.js";
import { h, set, uniqueId } from "../ui/dom.js";

const VERBATIM = { autocomplete: "off", autocapitalize: "off", spellcheck: "false" };

/** As the commands read them. @type {[string, number][]} */
const UNITS = [
  ["TB", 1e12],
  ["TiB", 2 ** 40],
  ["GB", 1e9],
  ["GiB", 2 ** 30],
  ["MB", 1e6],
  ["MiB", 2 ** 20],
  ["kB", 1e3],
  ["KiB", 2 ** 10],
  ["B", 1],
];

/** Not `type="email"`, which refuses addresses beyond ASCII. @param {Attributes} [attributes] */
export function addressInput(attributes) {
  return h("input", { required: true, inputmode: "email", ...VERBATIM, ...attributes });
}

/**
 * A new address. If `domain` is given, the part before the @ is enough.
 * @param {string} label
 * @param {string} domain
 */
export function hintedAddress(label, domain) {
  const input = addressInput();
  const hint = `Without an @, it is at ${domain}.`;
  const value = () => {
    const typed = input.value.trim();
    return domain && !typed.includes("@") ? `${typed}@${domain}` : typed;
  };
  return { value, element: domain ? hinted(label, input, hint) : field(label, input) };
}

/** @param {string[]} addresses @param {Attributes} [attributes] */
export function addressesInput(addresses, attributes) {
  const input = h("textarea", { rows: 4, ...VERBATIM, ...attributes }, addresses.join("\n"));
  return { input, values: () => input.value.split(/[\s,;]+/).filter(Boolean) };
}

/** @param {string} label @param {HTMLElement} control @param {string} hint */
export function hinted(label, control, hint) {
  const id = uniqueId();
  set(control, { "aria-describedby": id });
  return h("div", { class: "hinted" }, field(label, control), h("small", { id }, hint));
}

/** @param {string} label @param {boolean} checked */
export function checkbox(label, checked) {
  const input = h("input", { type: "checkbox", checked });
  return { input, element: h("label", { class: "check" }, input, label) };
}

/** @param {string} label @param {number | null} bytes @param {string} ifEmpty */
export function sizeField(label, bytes, ifEmpty) {
  const [unit, scale] = UNITS.find(([, scale]) => bytes && bytes % scale === 0) ?? ["B", 1];
  const input = h("input", {
    value: bytes === null ? "" : `${bytes / scale} ${unit}`,
    ...VERBATIM,
  });
  const element = hinted(label, input, `Such as 500 MB or 10 GB. Leave it empty for ${ifEmpty}.`);
  return { element, value: () => bytesOf(input.value.trim()) };
}

/** @param {string} text */
function bytesOf(text) {
  if (!text) return null;
  const [, amount, typed = ""] = /^(\d+(?:\.\d+)?)\s*([a-z]+)$/.exec(text.toLowerCase()) ?? [];
  const scale = UNITS.find(([unit]) => [typed, `${typed}b`].includes(unit.toLowerCase()))?.[1];
  const bytes = Math.round(Number(amount) * (scale ?? Number.NaN));
  if (Number.isSafeInteger(bytes)) return bytes;
  throw new Problem("invalid_request", `“${text}” is not a size such as 500 MB or 10 GB.`);
}

/** The password is shown, since the admin has to pass it on. @param {Attributes} [attributes] */
export function passwordField(attributes) {
  const input = h("input", { class: "secret", required: true, ...VERBATIM, ...attributes });
  const invent = () => {
    input.value = newPassword();
    input.focus();
    input.select();
  };
  const maker = button("Make one up", invent, { class: "link" });
  return { input, element: h("div", { class: "hinted" }, field("Password", input), maker) };
}

/** A hundred random bits, in letters and digits that are hard to mistake for each other. */
function newPassword() {
  const alphabet = "abcdefghijkmnpqrstuvwxyz23456789";
  const letters = Array.from(crypto.getRandomValues(new Uint8Array(20)), (n) => alphabet[n % 32]);
  return letters.join("").replace(/(.{5})(?!$)/g, "$1-");
}
