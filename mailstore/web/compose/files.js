/** @import { DraftFile } from "../api/writing.js" */
/** @import { Draft } from "./draft.js" */
/** @import { Writing } from "./writing.js" */

import { Problem } from "../api/http.js";
import { upload } from "../api/writing.js";
import { iconButton } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";
import { size } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { cidsIn } from "./draft.js";

/**
 * The attachments of a message being written. From the moment that a file is chosen until it is on
 * the server, the draft names it as missing, so neither a failure nor a reload can drop it unseen.
 */
export class Files {
  element = h("ul", { class: "files", "aria-label": "Attachments" });
  /** Called when the button that had the focus is gone with its file. */
  onRemoved = () => {};
  /** @type {Map<HTMLElement, {name: string, done: Promise<unknown>}>} */
  #uploads = new Map();
  /** @type {Set<Promise<unknown>>} */
  #coming = new Set();
  #writing;

  /** @param {Writing} writing */
  constructor(writing) {
    this.#writing = writing;
    writing.revisions.watch(() => this.draw());
  }

  /** Throws if an upload fails, so that no mail leaves without a file that was meant for it. */
  async uploaded() {
    await Promise.all(this.#coming);
    while (this.#uploads.size) await Promise.all([...this.#uploads.values()].map((u) => u.done));
  }

  /** Holds up `uploaded` for something that is on its way into the text. @param {Promise<unknown>} work */
  waitFor(work) {
    const forget = () => this.#coming.delete(work);
    this.#coming.add(work);
    work.then(forget, forget);
  }

  /** @param {File} file @param {string} [cid] for an image that the text shows */
  async add(file, cid) {
    const { name } = file;
    if (!this.#lost().includes(name)) {
      this.#writing.edit({ missing: [...this.#writing.draft.missing, name] });
    }
    const abort = new AbortController();
    const bar = h("progress", { "aria-label": `Uploading ${name}` });
    const element = item(name, bar, () => abort.abort());
    element.classList.add("uploading");
    const done = this.#upload(file, cid, bar, abort.signal).finally(() => {
      this.#uploads.delete(element);
      this.draw();
    });
    this.#uploads.set(element, { name, done });
    this.draw();
    await done;
  }

  /**
   * @param {File} file
   * @param {string | undefined} cid
   * @param {HTMLProgressElement} bar
   * @param {AbortSignal} signal
   */
  async #upload(file, cid, bar, signal) {
    try {
      const added = await upload(file, (share) => bar.setAttribute("value", String(share)), signal);
      const { attachments, missing } = this.#writing.draft;
      // The images of the text come first, as in the server's answer to a save.
      const at = cid ? 0 : attachments.length;
      this.#writing.edit({
        attachments: added ? attachments.toSpliced(at, 0, { ...added, cid }) : attachments,
        missing: lessOne(missing, file.name),
      });
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      throw new Problem(error.code, `Could not attach ${file.name}. ${error.message}`);
    }
  }

  /** The missing files that are not on their way. */
  #lost() {
    const coming = [...this.#uploads.values()].map(({ name }) => name);
    return coming.reduce(lessOne, this.#writing.draft.missing);
  }

  draw() {
    const writing = this.#writing;
    const change = (/** @type {Partial<Draft>} */ changes) => {
      writing.edit(changes);
      this.onRemoved();
      this.draw();
    };
    const inText = cidsIn(writing.draft.html);
    const isListed = (/** @type {DraftFile} */ { cid }) => !cid || !inText.has(cid);
    const attached = writing.draft.attachments.filter(isListed).map((file, index) =>
      item(file.name ?? "attachment", h("span", { class: "faint" }, size(file.size)), () => {
        // A save has put other objects in their place since.
        const { attachments } = writing.draft;
        const removed = attachments.filter(isListed)[index];
        change({ attachments: attachments.filter((one) => one !== removed) });
      }),
    );
    const lost = this.#lost().map((name) =>
      item(name, h("span", { class: "missing" }, "Not attached"), () =>
        change({ missing: lessOne(writing.draft.missing, name) }),
      ),
    );
    fill(this.element, ...attached, ...lost, ...this.#uploads.keys());
    this.element.hidden = !this.element.hasChildNodes();
  }
}

/** @param {string[]} names @param {string} name */
function lessOne(names, name) {
  return names.includes(name) ? names.toSpliced(names.indexOf(name), 1) : names;
}

/** @param {string} name @param {HTMLElement} detail @param {() => void} remove */
function item(name, detail, remove) {
  const button = iconButton("close", `Remove ${name}`, remove);
  return h("li", { class: "file" }, icon("file"), h("bdi", {}, name), detail, button);
}
