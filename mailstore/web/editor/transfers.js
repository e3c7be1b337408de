// Pasting and dropping. The browser never inserts anything from outside by itself.

/** @import { Editor } from "./editor.js" */

import { sanitise } from "./sanitise.js";
import { escaped, linesAsHtml } from "./text.js";

/** @param {Editor} editor @param {Document} page */
export function takeTransfers(editor, page) {
  /** @param {DataTransfer | null} data */
  const insert = async (data) => {
    if (!data || editor.isHeld) return;
    const [html, text] = [data.getData("text/html"), data.getData("text/plain")];
    // Text that is copied from an office program comes with a picture of itself.
    const clean = html ? sanitise(html, page, { pasted: true }) : null;
    const files = clean?.textContent?.trim() ? [] : [...data.files];
    const [isUrl, isSelected] = [/^https?:\/\/\S+$/.test(text), !editor.selection?.isCollapsed];
    if (files.length) await editor.insertFiles(files);
    else if (clean?.hasChildNodes()) editor.exec("insertHTML", clean.innerHTML);
    else if (isUrl && isSelected) editor.exec("createLink", text);
    else if (isUrl) editor.exec("insertHTML", `<a href="${escaped(text)}">${escaped(text)}</a>`);
    else if (text.includes("\n")) editor.exec("insertHTML", linesAsHtml(text));
    else if (text) editor.exec("insertText", text);
  };
  page.addEventListener("paste", (event) => {
    event.preventDefault();
    insert(event.clipboardData);
  });

  // What is dragged within the text is moved by the browser, and known by a mark of this page.
  const mark = `application/x-mailstore-${Math.random().toString(36).slice(2)}`;
  const isOwn = (/** @type {DragEvent} */ event) => event.dataTransfer?.types.includes(mark);
  page.addEventListener("dragstart", (event) => event.dataTransfer?.setData(mark, "move"));
  page.addEventListener("dragover", (event) => {
    if (event.dataTransfer?.types.includes("Files")) event.preventDefault();
  });
  page.addEventListener("drop", (event) => {
    if (isOwn(event)) return;
    event.preventDefault();
    editor.focus();
    const caret = page.caretPositionFromPoint?.(event.clientX, event.clientY);
    if (caret) editor.selection?.collapse(caret.offsetNode, caret.offset);
    insert(event.dataTransfer);
  });
}
