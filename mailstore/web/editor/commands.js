// Formatting. It all goes through `execCommand`, the only way into the browser's own undo.

/** @import { IconName } from "../ui/icons.js" */
/** @import { Editor } from "./editor.js" */

import { editLink } from "./links.js";

/**
 * @typedef {object} Command
 * @property {string} label
 * @property {IconName} icon
 * @property {string} keys what goes with Ctrl or ⌘, as in Gmail
 * @property {(editor: Editor) => unknown} run
 * @property {(editor: Editor) => boolean} [isOn]
 */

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

/** @type {Pick<Command, "keys" | "run">[]} */
const KEYS_ONLY = [
  { keys: "]", run: (editor) => editor.around("li") && editor.exec("indent") },
  { keys: "[", run: (editor) => editor.around("li, blockquote") && editor.exec("outdent") },
];

/** @param {KeyboardEvent} event */
export function commandFor({ key, code, ctrlKey, metaKey, shiftKey, altKey }) {
  const isApple = /Mac|iP/.test(navigator.platform);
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
  if (editor.exec("insertNewlineInQuotedContent")) return true;
  // Firefox lacks that command, and cannot part a table.
  if (editor.around("td, th")) return false;
  editor.exec("insertParagraph");
  const line = editor.around("div, p, li");
  if (line?.textContent?.trim()) {
    editor.exec("insertParagraph");
    editor.selection?.modify("move", "backward", "character");
  }
  leaveQuotes(editor);
  return true;
}

/** Enter on an empty line ends a quote of one's own, as it ends a list. @param {Editor} editor */
export function endQuote(editor) {
  const line = editor.around("div, p, li, blockquote");
  const isEmpty = line && !line.textContent && !line.matches("li, :has(img)");
  if (!isEmpty || !isQuoted(editor)) return false;
  unquote(editor);
  return true;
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
