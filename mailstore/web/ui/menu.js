// A button with a popup menu, which behaves as the ARIA menu button pattern describes.

/** @import { Rights } from "../api/sharing.js" */
/** @import { Attributes } from "./dom.js" */
/** @import { IconName } from "./icons.js" */

import { closeOnBack } from "./back.js";
import { iconButton } from "./controls.js";
import { clamp, h, present, set } from "./dom.js";
import { folded } from "./format.js";
import { icon } from "./icons.js";

/**
 * @typedef {object} MenuItem
 * @property {string} label
 * @property {IconName} [icon]
 * @property {() => unknown} run
 * @property {Rights} [right] it is hidden from a delegate who lacks this
 */

/** From the button and from the edges of the window, in pixels. */
const GAP = 4;

/** @type {(() => void) | null} */
let closeMenu = null;

/**
 * @param {IconName} name
 * @param {string} label
 * @param {() => (MenuItem | false | null | undefined)[]} items asked for each time it opens
 * @param {Attributes} [attributes]
 */
export function menuButton(name, label, items, attributes = {}) {
  const open = (first = 0) => openMenu(button, label, items().filter(present), first);
  const toggle = () => (button.getAttribute("aria-expanded") === "true" ? closeMenu?.() : open());
  /** @param {KeyboardEvent} event */
  const onkeydown = (event) => {
    if (event.key !== "ArrowDown" && event.key !== "ArrowUp") return;
    event.preventDefault();
    open(event.key === "ArrowUp" ? -1 : 0);
  };
  const aria = { "aria-haspopup": "menu", "aria-expanded": false };
  /** @type {HTMLElement} */
  const button = iconButton(name, label, toggle, { ...aria, onkeydown, ...attributes });
  return button;
}

/** @param {HTMLElement} button @param {string} label @param {MenuItem[]} items @param {number} first */
function openMenu(button, label, items, first) {
  closeMenu?.();
  const opened = new AbortController();
  const refocus = focusKeeper(button);
  const close = () => {
    closeMenu = null;
    opened.abort();
    if (menu.contains(document.activeElement)) refocus();
    menu.remove();
    set(button, { "aria-expanded": false });
  };
  const entries = items.map((item) => entry(item, close));
  const attributes = { class: "menu", role: "menu", popover: "manual", "aria-label": label };
  const menu = h("div", attributes, ...entries);
  // Outside a modal dialog everything is inert.
  (button.closest("dialog, main, nav, header, [role=dialog]") ?? document.body).append(menu);
  menu.showPopover();
  placeBy(button, menu);
  set(button, { "aria-expanded": true });
  closeMenu = close;

  const shown = entries.filter((element) => element.offsetHeight > 0);
  shown.at(first)?.focus();
  menu.addEventListener("keydown", (event) => onKey(event, shown, close));
  const outside = (/** @type {Event} */ event) =>
    event.composedPath().some((node) => node === menu || node === button) || close();
  const { signal } = opened;
  signal.addEventListener("abort", closeOnBack(close));
  addEventListener("pointerdown", outside, { signal, capture: true });
  // A click in a message's frame reaches this window only as a blur.
  for (const type of ["blur", "resize", "popstate"]) addEventListener(type, close, { signal });
}

/** @param {MenuItem} item @param {() => void} close */
function entry({ label, icon: name, run, right }, close) {
  const onclick = () => {
    close();
    return run();
  };
  const attributes = { type: "button", role: "menuitem", tabindex: -1, "data-needs": right };
  return h("button", { ...attributes, onclick }, name && icon(name), h("span", {}, label));
}

/** @param {KeyboardEvent} event @param {HTMLElement[]} entries @param {() => void} close */
function onKey(event, entries, close) {
  const { key } = event;
  const at = entries.indexOf(/** @type {HTMLElement} */ (event.target));
  const following = [...entries.slice(at + 1), ...entries.slice(0, at + 1)];
  // The page's own keys rest while a menu is open.
  event.stopPropagation();
  if (key === "Tab") return close();
  if (key === "Enter" || key === " " || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  if (key === "Escape") close();
  else if (key === "ArrowDown") following[0]?.focus();
  else if (key === "ArrowUp") entries.at(at - 1)?.focus();
  else if (key === "Home") entries[0]?.focus();
  else if (key === "End") entries.at(-1)?.focus();
  else if (key.length === 1)
    following.find(({ textContent }) => folded(textContent).startsWith(folded(key)))?.focus();
}

/** Under the button, or above it if there is more room. @param {Element} button @param {HTMLElement} menu */
function placeBy(button, menu) {
  const { top, bottom, left, right } = button.getBoundingClientRect();
  const { offsetWidth: width, offsetHeight: height } = menu;
  const below = bottom + GAP + height <= innerHeight || top < innerHeight - bottom;
  const x = left + width + GAP <= innerWidth ? left : right - width;
  const y = below ? bottom + GAP : top - GAP - height;
  menu.style.left = `${clamp(x, GAP, innerWidth - width - GAP)}px`;
  menu.style.top = `${clamp(y, GAP, innerHeight - height - GAP)}px`;
}

/**
 * What gives the focus back to a button or, if it has been drawn again, to its heir.
 * @param {HTMLElement} button
 */
function focusKeeper(button) {
  /** @type {Element[]} */
  const above = [];
  for (let node = button.parentElement; node; node = node.parentElement) above.push(node);
  const selector = `[data-key="${CSS.escape(button.dataset.key ?? "")}"]`;
  return () => {
    const around = above.find(({ isConnected }) => isConnected);
    const heir = button.isConnected ? button : around?.querySelector(selector);
    if (heir instanceof HTMLElement) heir.focus({ preventScroll: true });
  };
}
