/** @import { Child } from "./dom.js" */

import { closeOnBack } from "./back.js";
import { button, form, iconButton, submitButton } from "./controls.js";
import { h, uniqueId } from "./dom.js";

/**
 * Opens a modal dialog. The browser keeps the focus inside it, and gives it back afterwards.
 * @param {string} title
 * @param {string} look a class for its size
 * @param {Child[]} children
 */
export function openDialog(title, look, ...children) {
  const id = uniqueId();
  const close = () => dialog.close();
  /** @type {HTMLDialogElement} */
  const dialog = h(
    "dialog",
    { class: `dialog ${look}`, "aria-labelledby": id, closedby: "any" },
    h(
      "header",
      { role: "none" },
      h("h2", { id, dir: "auto" }, title),
      iconButton("close", "Close", close),
    ),
    h("div", { class: "dialog-body" }, ...children),
  );
  dialog.addEventListener("close", () => dialog.remove());
  dialog.addEventListener("close", closeOnBack(close));
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/**
 * A dialog with a form. It stays open, with the reason, if `submit` is refused.
 * @template T
 * @param {{title: string, action: string, danger?: boolean, submit: () => T}} options
 * @param {Child[]} children
 * @returns {Promise<Awaited<T> | undefined>} undefined if it was cancelled
 */
export function ask({ title, action, danger, submit }, ...children) {
  return new Promise((resolve) => {
    const accept = async () => {
      resolve(await submit());
      dialog.close();
    };
    const cancel = button("Cancel", () => dialog.close());
    const go = submitButton(action, danger ? "danger" : "primary");
    const content = form(accept, ...children, h("footer", {}, cancel, go));
    const dialog = openDialog(title, "small", content);
    dialog.addEventListener("close", () => resolve(undefined));
    /** @type {HTMLElement | null} */
    const first = content.querySelector("input, textarea");
    // A stray Enter must not destroy anything.
    (first ?? (danger ? cancel : go)).focus();
  });
}

/** @param {{title: string, text: string, action: string, danger?: boolean}} question */
export async function confirmed({ text, ...options }) {
  return (await ask({ ...options, submit: () => true }, h("p", {}, text))) ?? false;
}
