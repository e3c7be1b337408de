// A field of addresses: chips for those that are there, and completion for the next.

/** @import { Address } from "../api/types.js" */

import { Problem } from "../api/http.js";
import { getAddresses } from "../api/writing.js";
import { coalesced } from "../pacing.js";
import { iconButton } from "../ui/controls.js";
import { fill, h, uniqueId } from "../ui/dom.js";
import { nameOf, spelled } from "../ui/format.js";
import { Options } from "../ui/options.js";
import { isDeliverable } from "./draft.js";
import { distinct } from "./responses.js";

/**
 * @param {string} label
 * @param {Address[]} initial
 * @param {(addresses: Address[]) => void} onChange is also told what is only half typed
 */
export function recipientsField(label, initial, onChange) {
  let addresses = initial;
  const input = h("input", { id: uniqueId(), inputmode: "email", autocapitalize: "off" });
  const chips = h("span", { class: "people" });
  const options = new Options(input, `Suggestions for ${label}`);

  const typed = () => distinct([...addresses, ...parseAddresses(input.value)]);
  let told = JSON.stringify(initial);
  const tell = () => {
    const now = typed();
    if (JSON.stringify(now) !== told) onChange(now);
    told = JSON.stringify(now);
  };
  /** @param {Address[]} next */
  const settle = (next, text = "") => {
    addresses = distinct(next);
    input.value = text;
    options.show([]);
    draw();
    tell();
  };
  /** @param {Address} address */
  const remove = (address, text = input.value) => {
    settle(
      addresses.filter((other) => other !== address),
      text,
    );
    input.focus();
  };
  const draw = () => fill(chips, ...addresses.map((address) => chip(address, remove)));

  const suggest = coalesced(async () => {
    const prefix = input.value.trim();
    const found = prefix ? await suggestions(prefix) : [];
    if (prefix !== input.value.trim() || document.activeElement !== input) return;
    const fresh = distinct([...addresses, ...found]).slice(addresses.length);
    options.show(
      fresh.map((address) => ({
        content: [h("bdi", {}, nameOf(address)), address.name && h("small", {}, address.email)],
        choose: () => settle([...addresses, address]),
      })),
    );
  });

  input.addEventListener("input", (event) => {
    const parsed = parseAddresses(input.value);
    const pasted = event instanceof InputEvent && event.inputType === "insertFromPaste";
    const ended = pasted || /[,; ]$/.test(input.value);
    if (ended && parsed.length && parsed.every(isDeliverable)) return settle(typed());
    // Enter after a whole address means that address, and never a suggestion for its start.
    if (parsed.some(isDeliverable)) options.show([]);
    tell();
    suggest();
  });
  input.addEventListener("blur", () => input.value && settle(typed()));
  input.addEventListener("keydown", (event) => {
    const last = addresses.at(-1);
    if (event.defaultPrevented || event.isComposing || event.ctrlKey || event.metaKey) return;
    if (event.key === "Enter") settle(typed());
    else if (event.key === "Tab" && options.open && !event.shiftKey) options.choose();
    else if (event.key === "Escape" && options.open) options.show([]);
    else if (event.key === "Backspace" && !input.value && last) remove(last, editable(last));
    else return;
    event.preventDefault();
  });

  draw();
  const entry = h("div", { class: "entry" }, chips, input, options.element);
  return { input, row: h("div", { class: "line" }, h("label", { for: input.id }, label), entry) };
}

/** One can write without them, so a failure is not worth a word. @param {string} prefix */
async function suggestions(prefix) {
  try {
    const { items } = await getAddresses(prefix.slice(0, 64));
    const exact = (/** @type {Address} */ { email }) => email === prefix.toLowerCase();
    return isDeliverable({ email: prefix }) && prefix.includes(".") ? items.filter(exact) : items;
  } catch (error) {
    if (error instanceof Problem) return [];
    throw error;
  }
}

/** @param {Address} address @param {(address: Address) => void} remove */
function chip(address, remove) {
  return h(
    "span",
    { class: isDeliverable(address) ? "person" : "person invalid", title: spelled(address) },
    h("bdi", {}, nameOf(address)),
    iconButton("close", `Remove ${nameOf(address)}`, () => remove(address), { tabindex: -1 }),
  );
}

/** Text that is read back as this one address, whatever its name holds. @param {Address} address */
function editable({ name, email }) {
  const quoted = name && /[,;<@"]/.test(name) ? `"${name.replaceAll('"', "'")}"` : name;
  return spelled({ name: quoted, email });
}

/**
 * Reads addresses as people type and paste them: `ann@example.org, "Lee, Bo" <bo@example.org>`.
 * @param {string} text
 * @returns {Address[]}
 */
function parseAddresses(text) {
  const parts = text.match(/(?:"[^"]*"|[^,;])+/g) ?? [];
  return parts.flatMap((part) => {
    const [, before = "", inside = ""] = /^(\s*"[^"]*"\s*|[^<]*)<([^>]*)>\s*$/.exec(part) ?? [];
    const email = inside.trim();
    if (email && !namesAnother(before, email)) {
      return [{ name: before.trim().replace(/^"|"$/g, "") || null, email }];
    }
    const words = part.split(/\s+/).filter(Boolean);
    const bare = words.map((word) => ({ email: word }));
    return bare.every(isDeliverable) ? bare : [{ email: part.trim() }];
  });
}

/**
 * In `ann@example.org Bo <bo@example.org>` a comma is missing, and Ann is no part of Bo's name.
 * @param {string} name
 * @param {string} email
 */
function namesAnother(name, email) {
  const words = name.replace(/"[^"]*"/g, " ").split(/\s+/);
  return words.some((word) => isDeliverable({ email: word }) && !same(word, email));
}

/** @param {string} one @param {string} other */
const same = (one, other) => one.toLowerCase() === other.toLowerCase();
