// A list of files: thumbnails for those that have one, and then the others by name.

/** @import { Attachment } from "../api/types.js" */

import { Problem } from "../api/http.js";
import { attachmentUrl } from "../api/mailbox.js";
import { getPreview, zipUrl } from "../api/reading.js";
import { fill, h } from "../ui/dom.js";
import { counted, size, undirected } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { whenSeen } from "../ui/visibility.js";

/**
 * @param {string} id of the message
 * @param {Attachment[]} files
 * @param {{attachment_id?: string, inline?: boolean}} which files of the message these are
 */
export function fileList(id, files, which) {
  const tiles = files.filter(hasThumbnail);
  const others = files.filter((file) => !hasThumbnail(file));
  const viewable = [...tiles, ...others.filter(({ preview }) => preview)];
  const view = async (/** @type {Attachment} */ file) =>
    (await import("./viewer.js")).showViewer(id, viewable, file);
  /** @param {Attachment[]} some @param {string} label */
  const list = (some, label) => {
    const items = some.map((file) => (file.preview ? opener(id, file, view) : link(id, file)));
    return some.length > 0 && h("ul", { class: "files", "aria-label": label }, ...items);
  };
  const total = files.reduce((sum, file) => sum + file.size, 0);
  const all = {
    href: zipUrl(id, which),
    download: `${which.inline ? "images" : "attachments"}.zip`,
  };
  const summary = h(
    "p",
    { class: "faint" },
    `${counted(files.length, "file")}, ${size(total)}`,
    h("a", all, icon("download"), "Save all"),
  );
  return h(
    "div",
    { class: "attachments" },
    files.length > 1 && summary,
    list(tiles, "Pictures and documents"),
    list(others, "Files"),
  );
}

/** @param {Attachment} file */
const hasThumbnail = ({ preview }) => preview === "image" || preview === "pdf";

/** @param {Attachment} file */
const iconOf = (file) => icon(file.content_type.startsWith("image/") ? "image" : "file");

/** @param {Attachment} file */
const label = (file) => [
  h("bdi", {}, undirected(file.download_name)),
  h("span", { class: "faint" }, size(file.size)),
];

/** @param {string} id @param {Attachment} file */
const saving = (id, file) => ({ href: attachmentUrl(id, file.id), download: file.download_name });

/** @param {string} id @param {Attachment} file */
function link(id, file) {
  const attributes = { ...saving(id, file), class: "file", title: undirected(file.download_name) };
  return h("li", {}, h("a", attributes, iconOf(file), ...label(file)));
}

/** @param {string} id @param {Attachment} file @param {(file: Attachment) => unknown} view */
function opener(id, file, view) {
  const name = undirected(file.download_name);
  const face = hasThumbnail(file) ? thumbnail(id, file) : iconOf(file);
  const save = { class: "icon-button", title: "Download", "aria-label": `Download ${name}` };
  return h(
    "li",
    { class: hasThumbnail(file) ? "tile" : "file" },
    h("button", { type: "button", title: name, onclick: () => view(file) }, face, ...label(file)),
    h("a", { ...saving(id, file), ...save }, icon("download")),
  );
}

/** Thumbnails are asked for one after another, so that they leave connections for the mail. */
let queue = Promise.resolve();

/** It keeps its icon if the server cannot draw the file. @param {string} id @param {Attachment} file */
function thumbnail(id, file) {
  const element = h("span", { class: "thumbnail", "data-kind": file.preview }, iconOf(file));
  const load = async () => {
    if (!element.isConnected) return;
    try {
      const { content } = await getPreview(id, file.id, { size: "thumbnail" });
      fill(element, h("img", { src: content, alt: "" }));
    } catch (error) {
      if (!(error instanceof Problem)) reportError(error);
    }
  };
  whenSeen(element, () => {
    queue = queue.then(load);
  });
  return element;
}
