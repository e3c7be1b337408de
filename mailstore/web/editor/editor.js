// Rich text, on the browser's own editing. Undo, input methods, spelling and the caret are its work.

import { Signal } from "../signal.js";
import { h, set } from "../ui/dom.js";
import { breakQuote, commandFor, endQuote } from "./commands.js";
import { dress, surfaceFrame } from "./frame.js";
import { dataUrlOf, IMAGE_TYPES } from "./images.js";
import { sanitise, serialise } from "./sanitise.js";
import { escaped } from "./text.js";
import { takeTransfers } from "./transfers.js";

/**
 * @typedef {object} Host
 * @property {() => string} content the HTML to start with
 * @property {() => void} onLoad
 * @property {() => void} onChange
 * @property {(file: File) => void} attach takes a file that cannot stand in the text
 * @property {(work: Promise<unknown>) => void} waitFor is told of changes that are on their way
 */

export class Editor {
  /** What is edited, once the frame is there. @type {HTMLElement | null} */
  root = null;
  /** Counts the moves of the caret, and the changes under it. */
  moves = new Signal(0);
  #frame = surfaceFrame((page) => this.#start(page));
  /** Has the focus until the frame is there, or keys would be lost or taken for shortcuts. */
  #early = h("textarea", { class: "early", "aria-label": "Message" });
  element = h("div", { class: "editor" }, this.#frame, this.#early);
  #host;
  #started = () => {};

  /** @param {Host} host */
  constructor(host) {
    this.#host = host;
    const started = new Promise((resolve) => {
      this.#started = () => resolve(null);
    });
    this.#early.addEventListener("input", () => host.waitFor(started), { once: true });
  }

  get html() {
    return this.root ? serialise(this.root) : this.#host.content();
  }

  get selection() {
    return this.root?.ownerDocument.getSelection();
  }

  /** While its form is being sent. */
  get isHeld() {
    return Boolean(this.element.closest("[aria-busy=true]"));
  }

  focus() {
    if (!this.root) return this.#early.focus();
    this.#frame.focus();
    this.root.focus({ preventScroll: true });
  }

  /** @param {string} text */
  type(text) {
    this.focus();
    if (this.root) this.exec("insertText", text);
    else {
      this.#early.value += text;
      this.#early.dispatchEvent(new InputEvent("input"));
    }
  }

  /** Images go into the text, and other files to the host. @param {File[]} files */
  async insertFiles(files) {
    const isImage = (/** @type {File} */ file) => IMAGE_TYPES.includes(file.type);
    for (const file of files) if (!isImage(file)) this.#host.attach(file);
    const tags = files
      .filter(isImage)
      .map(async (file) => `<img src="${await dataUrlOf(file)}" alt="${escaped(file.name)}">`);
    const inserted = Promise.all(tags).then((all) => {
      this.focus();
      if (all.length) this.exec("insertHTML", all.join(""));
    });
    this.#host.waitFor(inserted);
    await inserted;
  }

  /** In a way that can be undone. @param {Element} block */
  remove(block) {
    const range = block.ownerDocument.createRange();
    // From the end of the line above, or the browser would keep an emptied block.
    const above = block.previousSibling;
    if (above) range.selectNodeContents(above);
    else range.setEndBefore(block);
    range.collapse();
    range.setEndAfter(block);
    this.selection?.removeAllRanges();
    this.selection?.addRange(range);
    this.exec("delete");
  }

  /** @param {string} command @param {string} [value] */
  exec(command, value) {
    const done = this.root?.ownerDocument.execCommand(command, false, value) ?? false;
    this.#moved();
    return done;
  }

  /** @param {string} command */
  is(command) {
    return this.root?.ownerDocument.queryCommandState(command) ?? false;
  }

  /** The nearest such element around the start of the selection. @param {string} selector */
  around(selector) {
    const node = this.selection?.anchorNode;
    const element = node?.nodeType === Node.ELEMENT_NODE ? node : node?.parentElement;
    const found = /** @type {Element | null | undefined} */ (element)?.closest(selector);
    return found && found !== this.root ? found : null;
  }

  /** @param {Document} page */
  #start(page) {
    dress(page);
    const root = page.createElement("div");
    const aria = { role: "textbox", "aria-multiline": true, "aria-label": "Message" };
    set(root, { contenteditable: "true", dir: "auto", ...aria });
    root.append(...sanitise(this.#host.content(), page).childNodes);
    page.body.append(root);
    page.execCommand("defaultParagraphSeparator", false, "div");
    this.root = root;
    this.#listen(page);
    this.#host.onLoad();

    const typed = this.#early.value;
    const focused = document.activeElement;
    this.#early.value = "";
    if (typed) this.type(typed);
    if (focused === this.#early || focused === this.#frame) this.focus();
    else if (typed && focused instanceof HTMLElement) focused.focus();
    this.#early.remove();
    this.#started();
  }

  /** @param {Document} page */
  #listen(page) {
    takeTransfers(this, page);
    page.addEventListener("input", () => {
      // Each line and list that the writer begins finds its own direction.
      const line = this.around("div, p, blockquote, ul, ol");
      if (line?.matches(":not([dir], .gmail_quote, .gmail_quote *)")) set(line, { dir: "auto" });
      this.#host.onChange();
    });
    page.addEventListener("selectionchange", () => this.#moved());
    page.addEventListener("keydown", (event) => this.#onKey(event));
    page.addEventListener("beforeinput", (event) => {
      const isEnter = event.inputType === "insertParagraph";
      if (this.isHeld || (isEnter && (breakQuote(this) || endQuote(this)))) event.preventDefault();
    });
    page.addEventListener("click", (event) => {
      const target = /** @type {Element} */ (event.target);
      if (target.closest("a")) event.preventDefault();
      if (target.localName === "img") this.selection?.getRangeAt(0).selectNode(target);
    });
    // The page around learns that the user is here, as it would of any other field.
    for (const type of ["focusin", "pointerdown"]) {
      page.addEventListener(type, () => {
        this.#frame.dispatchEvent(new Event(type, { bubbles: true }));
      });
    }
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    if (event.isComposing) return;
    const command = commandFor(event);
    if (command) {
      event.preventDefault();
      if (!this.isHeld) command.run(this);
    } else if (event.key === "Escape" || event.ctrlKey || event.metaKey) {
      if (!this.#frame.dispatchEvent(new KeyboardEvent("keydown", event))) event.preventDefault();
    }
  }

  #moved() {
    this.moves.set(this.moves.value + 1);
  }
}
