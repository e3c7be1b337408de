// Previews of a message's files. The browser never opens a file itself: it gets plain text, or a
// picture that the server has drawn.

/** @import { Attachment } from "../api/types.js" */

import { Problem } from "../api/http.js";
import { attachmentUrl } from "../api/mailbox.js";
import { getPreview } from "../api/reading.js";
import { blank, button, iconButton } from "../ui/controls.js";
import { openDialog } from "../ui/dialog.js";
import { fill, h, set } from "../ui/dom.js";
import { number, size, undirected } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { whenSeen } from "../ui/visibility.js";

/** @param {string} id of the message @param {Attachment[]} files @param {Attachment} first */
export function showViewer(id, files, first) {
  let at = files.indexOf(first);
  const stage = h("div", { class: "stage", tabindex: 0, role: "group", "aria-label": "Preview" });
  const place = h("span", { class: "faint grow", role: "status" });
  const download = h("a", { class: "button" }, icon("download"), "Download");
  const zoomTo = (/** @type {boolean} */ zoomed) => {
    stage.classList.toggle("zoomed", zoomed);
    set(zoom, { "aria-pressed": zoomed });
  };
  /** @type {HTMLElement} */
  const zoom = iconButton("expand", "Zoom in", () => zoomTo(!stage.matches(".zoomed")));

  const turn = (/** @type {number} */ by) => {
    at = (at + by + files.length) % files.length;
    const file = files[at] ?? first;
    dialog.querySelector("h2")?.replaceChildren(undirected(file.download_name));
    const weight = h("span", { class: "weight" }, size(file.size));
    fill(place, files.length > 1 && `${at + 1} of ${files.length} `, weight);
    set(download, { href: attachmentUrl(id, file.id), download: file.download_name });
    set(stage, { "data-kind": file.preview });
    zoom.hidden = file.preview === "text";
    zoomTo(false);
    fill(stage, page(id, file, 1, stage));
    stage.scrollTo(0, 0);
  };
  const steps = [
    iconButton("back", "Previous file", () => turn(-1)),
    iconButton("back", "Next file", () => turn(1), { class: "icon-button onward" }),
  ];
  const footer = h("footer", {}, ...(files.length > 1 ? steps : []), place, zoom, download);
  const dialog = openDialog("Preview", "viewer", stage, footer);
  dialog.addEventListener("keydown", (event) => {
    const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!by || event.altKey || files.length < 2 || stage.matches(".zoomed")) return;
    event.preventDefault();
    stage.focus();
    turn(by);
  });
  turn(0);
  stage.focus();
}

/**
 * The place of a page. It is read when it comes near the screen, and then adds the next one's.
 * @param {string} id
 * @param {Attachment} file
 * @param {number} index from 1
 * @param {HTMLElement} stage
 * @returns {HTMLElement}
 */
function page(id, file, index, stage) {
  const element = h("figure", {}, h("p", { class: "faint" }, "Loading…"));
  const load = async () => {
    try {
      const { content, pages } = await getPreview(id, file.id, { page: index });
      const caption = pages > 1 && `Page ${number(index)} of ${number(pages)}`;
      const shown =
        file.preview === "text"
          ? h("pre", { dir: "auto" }, content)
          : await picture(content, caption || undirected(file.download_name));
      fill(element, shown, caption && h("figcaption", {}, caption));
      if (index < pages) element.after(page(id, file, index + 1, stage));
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      const again = error.code !== "invalid_request" && button("Try again", load);
      fill(element, blank("file", "No preview", h("p", { role: "alert" }, error.message), again));
    }
  };
  whenSeen(element, load, { root: stage, rootMargin: "100%" });
  return element;
}

/** Once it has its height, or the next page would seem to be near. @param {string} src @param {string} alt */
function picture(src, alt) {
  /** @type {Promise<HTMLElement>} */
  const loaded = new Promise((resolve) => {
    const done = () => resolve(image);
    /** @type {HTMLElement} */
    const image = h("img", { src, alt, onload: done, onerror: done });
  });
  return loaded;
}
