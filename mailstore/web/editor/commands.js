// Formatting. It goes through `execCommand`, the only way into the browser's own undo.

/** @import { IconName } from "../ui/icons.js" */
/** @import { Editor } from "./editor.js" */

import { editLink } from "./links.js";
import { linesAsHtml } from "./text.js";

/**
 * @typedef {object} Command
 * @property {string} label
 * @property {IconName} icon
 * @property {string} keys what goes with Ctrl or ⌘, as in Gmail
 * @property {(editor: Editor) => unknown} run
 * @property {(editor: Editor) => boolean} [isOn]
 */

const isApple = /Mac|iP/.test(navigator.platform);

/** The key that goes with each command's: as ARIA names it, and as it is shown. */
export const MODIFIER = isApple ? { name: "Meta", sign: "⌘" } : { name: "Control", sign: "Ctrl+" };

/** @param {string} name @returns {Pick<Command, "run" | "isOn">} */
const style = (name) => ({ run: (editor) => editor.exec(name), isOn: (editor) => editor.is(name) });

/** @param {string} name @param {string} tag @returns {Pick<Command, "run" | "isOn">} */
const list = (name, tag) => ({
  run: (editor) => editor.exec(name),
  isOn: (editor) => editor.around("ul, ol")?.localName === tag,
});

/** @type {Command[]} */
export const COMMANDS = [
  { label: "Bold", icon: "bold", keys: "B", ...style("bold") },
  { label: "Italic", icon: "italic", keys: "I", ...style("italic") },
  { label: "Underline", icon: "underline", keys: "U", ...style("underline") },
  {
    label: "Bulleted list",
    icon: "bullets",
    keys: "Shift+8",
    ...list("insertUnorderedList", "ul"),
  },
  { label: "Numbered list", icon: "numbers", keys: "Shift+7", ...list("insertOrderedList", "ol") },
  { label: "Quote", icon: "quote", keys: "Shift+9", run: toggleQuote, isOn: isQuoted },
  { label: "Link", icon: "link", keys: "K", run: editLink },
  { label: "Clear formatting", icon: "unformat", keys: "\\", run: clear },
];

/** @type {Pick<Command, "label" | "keys" | "run">[]} */
export const KEYS_ONLY = [
  { label: "Indent", keys: "]", run: (editor) => editor.around("li") && editor.exec("indent") },
  {
    label: "Outdent",
    keys: "[",
    run: (editor) => editor.around("li, blockquote") && editor.exec("outdent"),
  },
];

/** @param {KeyboardEvent} event */
export function commandFor({ key, code, ctrlKey, metaKey, shiftKey, altKey }) {
  if (!(isApple ? metaKey : ctrlKey) || altKey) return undefined;
  // A digit with Shift, or a letter of another alphabet, is known by its place on the keyboard.
  const byPlace = code.startsWith("Digit") || /^[^ -~]$/.test(key);
  const name = byPlace ? code.replace(/^(Digit|Key)/, "") : key.toUpperCase();
  const pressed = shiftKey ? `Shift+${name}` : name;
  return [...COMMANDS, ...KEYS_ONLY].find(({ keys }) => keys === pressed);
}

/**
 * Enter in a quoted message parts it, to make room for an answer.
 * @param {Editor} editor
 * @returns {boolean} whether it was in one
 */
export function breakQuote(editor) {
  if (!editor.around("blockquote[type=cite]")) return false;
  if (editor.around("blockquote[type=cite] table")) partTable(editor);
  else if (!editor.exec("insertNewlineInQuotedContent")) partLines(editor);
  return true;
}

/**
 * No browser has a command for it, and would leave the answer among the other side's words. A row
 * with text in several columns stays whole.
 * @param {Editor} editor
 */
function partTable({ root, selection }) {
  if (!root || !selection) return;
  const rest = selection.getRangeAt(0).cloneRange();
  const holdsCaret = (/** @type {Element} */ one) => one.contains(selection.anchorNode);
  const quote = [...root.querySelectorAll("blockquote[type=cite]")].find(holdsCaret);
  if (!quote) return;
  const row = [...quote.querySelectorAll("tr")]
    .filter(holdsCaret)
    .find(({ cells }) => [...cells].filter((cell) => cell.textContent?.trim()).length > 1);
  rest.collapse();
  if (row) rest.setStartAfter(row);
  rest.setEndAfter(quote);
  const below = rest.extractContents();
  if (below.textContent?.trim() || below.querySelector("img")) quote.after(below);
  quote.insertAdjacentHTML("afterend", linesAsHtml(""));
  selection.collapse(quote.nextSibling);
  root.dispatchEvent(new InputEvent("input", { bubbles: true }));
}

/** For Firefox, which lacks the command. @param {Editor} editor */
function partLines(editor) {
  editor.exec("insertParagraph");
  const line = editor.around("div, p, li");
  if (line?.textContent?.trim()) {
    editor.exec("insertParagraph");
    editor.selection?.modify("move", "backward", "character");
  }
  leaveQuotes(editor);
}

/** Enter on an empty line ends a quote of one's own, as it ends a list. @param {Editor} editor */
export function endQuote(editor) {
  if (!isQuoted(editor) || !isOnEmptyLine(editor)) return false;
  unquote(editor);
  return true;
}

/** @param {Editor} editor */
function isOnEmptyLine(editor) {
  const block = editor.around("div, p, li, blockquote");
  if (!block || block.matches("li") || !editor.selection?.isCollapsed) return false;
  if (!block.textContent) return !block.querySelector("img");
  // Firefox keeps a quote as one block, with breaks between its lines.
  const { anchorNode, anchorOffset } = editor.selection;
  return [anchorOffset - 1, anchorOffset].every(
    (at) => anchorNode?.childNodes[at]?.nodeName === "BR",
  );
}

/** @param {Editor} editor */
function isQuoted(editor) {
  return Boolean(editor.around("blockquote"));
}

/** @param {Editor} editor */
function toggleQuote(editor) {
  if (isQuoted(editor)) unquote(editor);
  else editor.exec("formatBlock", "blockquote");
}

/** @param {Editor} editor */
function unquote(editor) {
  editor.exec("outdent");
  if (!editor.around("li, blockquote")) editor.exec("formatBlock", "div");
}

/** @param {Editor} editor */
function leaveQuotes(editor) {
  for (let tries = 20; tries && isQuoted(editor); tries--) unquote(editor);
}

/** @param {Editor} editor */
function clear(editor) {
  editor.exec("removeFormat");
  for (const name of ["bold", "italic", "underline", "insertOrderedList", "insertUnorderedList"]) {
    if (editor.is(name)) editor.exec(name);
  }
  if (editor.around("h1, h2, h3, h4, h5, h6, pre")) editor.exec("formatBlock", "div");
  leaveQuotes(editor);
}
