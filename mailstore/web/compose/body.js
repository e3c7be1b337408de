// The body of a message being written, as rich text or as plain text. The draft changes only when
// the writer changes something, so one that is merely opened stays as its app made it.

/** @import { Files } from "./files.js" */
/** @import { Writing } from "./writing.js" */

import { online } from "../api/connection.js";
import { getPlainText } from "../api/writing.js";
import { Editor } from "../editor/editor.js";
import { IMAGE_TYPES } from "../editor/images.js";
import { toolbar } from "../editor/toolbar.js";
import { richText } from "../shell/preferences.js";
import { button, iconButton } from "../ui/controls.js";
import { confirmed } from "../ui/dialog.js";
import { h, set } from "../ui/dom.js";
import { cidsIn } from "./draft.js";
import { InlineImages } from "./inline-images.js";
import {
  bodyAsHtml,
  ownWordsOf,
  ownWordsOfText,
  QUOTED,
  signAnew,
  textSignedAnew,
} from "./layout.js";

const FORMATTING = ":not(div, br, blockquote)";

export class Body {
  element = h("div", { class: "body" });
  #text = h("textarea", { "aria-label": "Message", dir: "auto" });
  /** @type {Editor | null} */
  #editor = null;
  #switch = button("Plain text", () => this.#switchOver(), { class: "plain-switch" });
  #unquote = iconButton("unquote", "Remove quoted text", () => this.#removeQuote());
  /** What waits for the editor's frame. @type {(() => void)[]} */
  #postponed = [];
  #writing;
  #files;
  #images;

  /** @param {Writing} writing @param {Files} files */
  constructor(writing, files) {
    this.#writing = writing;
    this.#files = files;
    this.#images = new InlineImages(writing, files);
    this.#text.addEventListener("input", () => writing.edit({ text: this.#text.value }));
    files.onRemoved = () => this.focus();
    // A save puts uploads where they can be fetched.
    writing.status.listen((status) => status && this.#showImages());
    const stop = online.listen((isOnline) => {
      if (writing.ended) stop();
      else if (isOnline) this.retryImages();
    });
    this.#draw();
  }

  focus() {
    (this.#editor ?? this.#text).focus();
  }

  /** @param {string} text */
  type(text) {
    if (this.#editor) return this.#editor.type(text);
    this.#text.setRangeText(text, this.#text.selectionStart, this.#text.selectionEnd, "end");
    this.#writing.edit({ text: this.#text.value });
  }

  /** Leaves alone a signature that the writer has changed. @param {string} old @param {string} next */
  setSignature(old, next) {
    if (old === next) return;
    if (!this.#editor) {
      this.#text.value = textSignedAnew(this.#text.value, old, next);
      this.#writing.edit({ text: this.#text.value });
    } else if (!this.#editor.root) this.#postponed.push(() => this.setSignature(old, next));
    else if (signAnew(this.#editor.root, old, next)) this.#changed();
  }

  /** What the writer wrote, without the signature and what is quoted or forwarded. */
  ownWords() {
    const root = this.#editor?.root;
    return root ? ownWordsOf(root) : ownWordsOfText(this.#writing.draft.text);
  }

  /** An image that is on screen can still be uploaded, however its first upload ended. */
  retryImages() {
    if (this.#editor?.root) this.#images.retry(this.#editor.root);
  }

  /** The Content-IDs of the images in what is quoted. */
  quotedImages() {
    const quotes = this.#editor?.root?.querySelectorAll("blockquote[type=cite]") ?? [];
    return cidsIn([...quotes].map((quote) => quote.outerHTML).join(""));
  }

  #draw() {
    const { html, text } = this.#writing.draft;
    this.#editor = html === null ? null : this.#newEditor();
    this.#text.value = text;
    this.#text.setSelectionRange(0, 0);
    this.#unquote.hidden = true;
    set(this.#switch, { "aria-pressed": html === null });
    const tools = this.#editor && toolbar(this.#editor, this.#imageButton(), this.#unquote);
    this.element.replaceChildren(
      this.#editor?.element ?? this.#text,
      h("div", { class: "tools" }, tools, this.#switch),
    );
  }

  #newEditor() {
    return new Editor({
      content: () => this.#writing.draft.html ?? "",
      onLoad: () => {
        this.#showImages();
        this.#offerUnquoting();
        for (const work of this.#postponed.splice(0)) work();
        // Images within a quote's HTML could make it too large to save.
        const isNew = !this.#writing.state.version;
        if (isNew && this.#editor?.root?.querySelector('img[src^="data:"]')) this.#changed();
      },
      onChange: () => this.#changed(),
      attach: (file) => this.#files.add(file),
      waitFor: (work) => this.#files.waitFor(work),
    });
  }

  #changed() {
    const editor = this.#editor;
    if (!editor?.root) return;
    this.#images.adopt(editor.root);
    this.#writing.edit({ html: editor.html, text: "" });
    this.#images.prune();
    this.#showImages();
    this.#offerUnquoting();
  }

  #showImages() {
    if (this.#editor?.root) this.#images.show(this.#editor.root);
  }

  #imageButton() {
    return iconButton("image", "Insert image", () => {
      const chooser = h("input", { type: "file", multiple: true, accept: IMAGE_TYPES.join() });
      chooser.addEventListener("change", () =>
        this.#editor?.insertFiles([...(chooser.files ?? [])]),
      );
      chooser.click();
    });
  }

  #offerUnquoting() {
    const quote = this.#editor?.root?.querySelector(QUOTED);
    this.#unquote.hidden = !quote?.querySelector(":scope > blockquote");
  }

  /** As the writer would, so that it can be undone. What was answered within the quote stays. */
  #removeQuote() {
    const editor = this.#editor;
    const quote = editor?.root?.querySelector(QUOTED);
    if (!editor || !quote) return;
    editor.focus();
    const parts = [...quote.querySelectorAll(":scope > :is(.gmail_attr, blockquote)")];
    if (parts.length === quote.childNodes.length) editor.remove(quote);
    else for (const part of parts.reverse()) editor.remove(part);
  }

  async #switchOver() {
    const editor = this.#editor;
    if (!editor) this.#writing.edit({ html: bodyAsHtml(this.#text.value), text: "" });
    else if (await mayLoseFormatting(editor)) {
      const text = await plainTextOf(editor);
      if (this.#editor !== editor) return;
      this.#writing.edit({ text, html: null });
      this.#images.release();
    } else return;
    richText.set(!editor);
    this.#files.draw();
    this.#draw();
    this.focus();
  }
}

/** @param {Editor} editor */
async function mayLoseFormatting(editor) {
  if (!editor.root?.querySelector(FORMATTING)) return true;
  const text = "The formatting is removed, and images become attachments.";
  return confirmed({ title: "Switch to plain text?", text, action: "Switch" });
}

/** Asks again if the writer goes on typing meanwhile. @param {Editor} editor @returns {Promise<string>} */
async function plainTextOf(editor) {
  const { html } = editor;
  const { text } = await getPlainText(html);
  return editor.html === html ? text : plainTextOf(editor);
}
