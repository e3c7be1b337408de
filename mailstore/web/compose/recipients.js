// A field of addresses: chips for those that are there, and completion for the next.

/** @import { Address } from "../api/types.js" */

import { Problem } from "../api/http.js";
import { getAddresses } from "../api/writing.js";
import { coalesced } from "../pacing.js";
import { iconButton } from "../ui/controls.js";
import { fill, h, uniqueId } from "../ui/dom.js";
import { nameOf, spelled } from "../ui/format.js";
import { Options } from "../ui/options.js";
import { parseAddresses } from "./address-list.js";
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

  input.addEventListener("input", () => {
    const parsed = parseAddresses(input.value);
    const ended = /[,; ]$/.test(input.value);
    if (ended && parsed.length && parsed.every(isDeliverable)) return settle(typed());
    // Enter after a whole address means that address, and never a suggestion for its start.
    if (parsed.some(isDeliverable)) options.show([]);
    tell();
    suggest();
  });
  // An input would run the lines of a list together, so it gets only what is not yet an address.
  /** @param {Event} event @param {DataTransfer | null} data */
  const take = (event, data) => {
    const { value, selectionStart, selectionEnd } = input;
    const added = data?.getData("text/plain") ?? "";
    const text = value.slice(0, selectionStart ?? 0) + added + value.slice(selectionEnd ?? 0);
    const parsed = parseAddresses(text);
    if (!added || (parsed.length < 2 && !parsed.some(isDeliverable))) return;
    event.preventDefault();
    settle([...addresses, ...parsed]);
  };
  input.addEventListener("paste", (event) => take(event, event.clipboardData));
  input.addEventListener("drop", (event) => take(event, event.dataTransfer));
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
  const quoted = name && /[,;:<@"([]/.test(name) ? `"${name.replace(/["\\]/g, "\\$&")}"` : name;
  return spelled({ name: quoted, email });
}
