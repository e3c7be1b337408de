/** @import { Draft } from "./draft.js" */
/** @import { Writing } from "./writing.js" */

import { Problem } from "../api/http.js";
import { upload } from "../api/writing.js";
import { iconButton } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";
import { size } from "../ui/format.js";
import { icon } from "../ui/icons.js";

/**
 * The attachments of a message being written. From the moment that a file is chosen until it is on
 * the server, the draft names it as missing, so neither a failure nor a reload can drop it unseen.
 */
export class Files {
  element = h("ul", { class: "files", "aria-label": "Attachments" });
  /** @type {Map<HTMLElement, {name: string, done: Promise<unknown>}>} */
  #uploads = new Map();
  #writing;

  /** @param {Writing} writing */
  constructor(writing) {
    this.#writing = writing;
    writing.revisions.watch(() => this.#draw());
  }

  /** Throws if an upload fails, so that no mail leaves without a file that was meant for it. */
  async uploaded() {
    while (this.#uploads.size) await Promise.all([...this.#uploads.values()].map((u) => u.done));
  }

  /** @param {File} file */
  async add(file) {
    const { name } = file;
    if (!this.#lost().includes(name)) {
      this.#writing.edit({ missing: [...this.#writing.draft.missing, name] });
    }
    const abort = new AbortController();
    const bar = h("progress", { "aria-label": `Uploading ${name}` });
    const element = item(name, bar, () => abort.abort());
    element.classList.add("uploading");
    const done = this.#upload(file, bar, abort.signal).finally(() => {
      this.#uploads.delete(element);
      this.#draw();
    });
    this.#uploads.set(element, { name, done });
    this.#draw();
    await done;
  }

  /** @param {File} file @param {HTMLProgressElement} bar @param {AbortSignal} signal */
  async #upload(file, bar, signal) {
    try {
      const added = await upload(file, (share) => bar.setAttribute("value", String(share)), signal);
      const { attachments, missing } = this.#writing.draft;
      this.#writing.edit({
        attachments: added ? [...attachments, added] : attachments,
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

  #draw() {
    const writing = this.#writing;
    const change = (/** @type {Partial<Draft>} */ changes) => {
      writing.edit(changes);
      this.element.closest("form")?.querySelector("textarea")?.focus();
      this.#draw();
    };
    const attached = writing.draft.attachments.map((file, index) =>
      item(file.name ?? "attachment", h("span", { class: "faint" }, size(file.size)), () =>
        change({ attachments: writing.draft.attachments.toSpliced(index, 1) }),
      ),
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
