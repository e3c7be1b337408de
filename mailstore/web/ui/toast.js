import { Problem } from "../api/http.js";
import { button, iconButton } from "./controls.js";
import { h } from "./dom.js";
import { number } from "./format.js";

const LIFETIME = 10_000;

const tray = h("div", { class: "toasts", role: "status" });
document.body.append(tray);

/** @type {HTMLElement | undefined} */
let latest;

/**
 * Says what happened, in place of whatever was said before.
 * @param {string} text
 * @param {{undo?: () => unknown, failed?: boolean}} [options]
 */
export function toast(text, { undo, failed } = {}) {
  const element = notice(text, { undo, failed });
  latest?.remove();
  latest = element;
  tray.append(element);
  setTimeout(() => element.remove(), failed ? 2 * LIFETIME : LIFETIME);
}

/**
 * Says what is under way. It stays, whatever else is said, until the returned function is called.
 * @param {string} text
 * @param {() => unknown} undo
 */
export function lastingToast(text, undo) {
  const element = notice(text, { undo });
  latest?.remove();
  tray.prepend(element);
  return () => element.remove();
}

/** @param {string} text @param {{undo?: () => unknown, failed?: boolean}} options */
function notice(text, { undo, failed }) {
  /** @type {HTMLElement} */
  const element = h(
    "div",
    { class: "toast", role: failed ? "alert" : null },
    h("span", {}, text),
    undo && button("Undo", undo),
    iconButton("close", "Dismiss", () => element.remove()),
  );
  return element;
}

/**
 * Shows a refusal. Anything else is a bug, which is left for the console.
 * @param {unknown} error
 * @returns {boolean} whether it was shown
 */
export function report(error) {
  if (!(error instanceof Problem)) return false;
  toast(error.message, { failed: true });
  return true;
}

/**
 * Shows a progress bar for as long as `work` takes.
 * @template T
 * @param {string} text
 * @param {(advance: (step: {done: number, total: number | null}) => void) => Promise<T>} work
 */
export async function withProgress(text, work) {
  const bar = h("progress", { "aria-label": text });
  const figures = h("span", { class: "figures", "aria-hidden": true });
  const element = h("div", { class: "toast" }, h("span", {}, text), bar, figures);
  latest?.remove();
  tray.prepend(element);
  try {
    return await work(({ done, total }) => {
      if (!total) return;
      bar.value = done / total;
      figures.textContent = `${number(done)} of ${number(total)}`;
    });
  } finally {
    element.remove();
  }
}
