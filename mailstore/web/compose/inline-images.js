// Keeps the images in the text and the draft's files in step. An image that comes into the text is
// uploaded under a Content-ID, and one that leaves takes its file along. Undo can bring an image
// back when its file is gone from the server, so it is then uploaded again from what is on screen.

/** @import { Files } from "./files.js" */
/** @import { Writing } from "./writing.js" */

import { freshKey, Problem } from "../api/http.js";
import { getFile } from "../api/writing.js";
import { dataUrlOf, fileOf } from "../editor/images.js";
import { cidsIn, cidUrl } from "./draft.js";

/** A message has at most 100 files. Further images stay within the HTML. */
const MOST_FILES = 90;

export class InlineImages {
  /** The Content-IDs that the text has shown at some time. @type {Set<string>} */
  #shown = new Set();
  /** Those that have been uploaded, or tried, since they came into the text. @type {Set<string>} */
  #offered = new Set();
  /** Those whose upload has failed or was given up. @type {Set<string>} */
  #failed = new Set();
  /** By `cid:` URL. @type {Map<string, Promise<string | null>>} */
  #contents = new Map();
  #writing;
  #files;

  /** @param {Writing} writing @param {Files} files */
  constructor(writing, files) {
    this.#writing = writing;
    this.#files = files;
  }

  /** Fills in the images whose files are in the draft. @param {HTMLElement} root */
  async show(root) {
    for (const cid of cidsIn(this.#writing.draft.html)) this.#shown.add(cid);
    const empty = imagesIn(root, 'img[data-src^="cid:" i]:not([src])');
    const shown = empty.map(async (image) => {
      const content = await this.#content(image.dataset.src ?? "");
      if (content) image.src = content;
    });
    await Promise.all(shown);
  }

  /** Uploads the images that have no file. @param {HTMLElement} root */
  adopt(root) {
    const { attachments } = this.#writing.draft;
    for (const image of imagesIn(root, 'img[src^="data:"]')) {
      const [known] = cidsIn(image.dataset.src ?? "");
      const hasFile =
        known && (this.#offered.has(known) || attachments.some((f) => f.cid === known));
      if (hasFile || new Set([...this.#offered, ...this.#shown]).size >= MOST_FILES) continue;
      const file = fileOf(image.src, image.alt.slice(0, 100) || "image");
      if (!file) continue;
      const cid = known ?? `${freshKey()}@mailstore.invalid`;
      image.dataset.src = cidUrl(cid);
      this.#offered.add(cid);
      this.#shown.add(cid);
      this.#upload(file, cid);
    }
  }

  /** Uploads again those that failed, if the text still shows them. @param {HTMLElement} root */
  retry(root) {
    if (!this.#failed.size) return;
    for (const cid of this.#failed) this.#offered.delete(cid);
    this.#failed.clear();
    this.adopt(root);
  }

  /** Drops the files of images that have left the text. */
  prune() {
    const { html, attachments } = this.#writing.draft;
    if (html === null) return;
    const cids = cidsIn(html);
    const gone = attachments.filter(({ cid }) => cid && this.#shown.has(cid) && !cids.has(cid));
    for (const { cid } of gone) this.#offered.delete(cid ?? "");
    if (gone.length) {
      this.#writing.edit({ attachments: attachments.filter((file) => !gone.includes(file)) });
    }
  }

  /** As plain text, the images are ordinary files, which stay until they are removed. */
  release() {
    this.#shown.clear();
  }

  /** @param {File} file @param {string} cid */
  async #upload(file, cid) {
    try {
      await this.#files.add(file, cid);
    } finally {
      if (this.#writing.draft.attachments.some((one) => one.cid === cid)) this.prune();
      else this.#failed.add(cid);
    }
  }

  /** @param {string} url */
  #content(url) {
    const content = this.#contents.get(url) ?? this.#fetch(url);
    this.#contents.set(url, content);
    return content.then((found) => {
      if (!found) this.#contents.delete(url);
      return found;
    });
  }

  /** Null for now if it is an upload, or a save has just moved it. @param {string} url */
  async #fetch(url) {
    const [cid] = cidsIn(url);
    const file = this.#writing.draft.attachments.find((one) => one.cid === cid);
    if (!file || !("attachment_id" in file)) return null;
    try {
      return await dataUrlOf(await getFile(file.source_id, file.attachment_id));
    } catch (error) {
      if (error instanceof Problem) return null;
      throw error;
    }
  }
}

/** @param {HTMLElement} root @param {string} selector */
const imagesIn = (root, selector) =>
  /** @type {HTMLImageElement[]} */ ([...root.querySelectorAll(selector)]);
