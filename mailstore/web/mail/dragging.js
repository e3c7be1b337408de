// Dragging mail onto a folder or a tag.

/** @import { Collection } from "../api/types.js" */
/** @import { Target } from "./targets.js" */

import { freshKey } from "../api/http.js";
import { h } from "../ui/dom.js";
import { apply, moving, starring, tagging } from "./actions.js";
import { may } from "./rights.js";
import { described } from "./targets.js";

/** What was last picked up. @type {Target | null} */
let dragged = null;

/** This page's own: a drag from another tab is not of the mail in `dragged`. */
const TYPE = `application/x-mailstore-${freshKey()}`;

/** @param {DragEvent} event @param {Target} target */
export function startDrag({ dataTransfer }, target) {
  const badge = h("div", { class: "drag-badge" }, described(target));
  document.body.append(badge);
  dataTransfer?.setData(TYPE, "mail");
  dataTransfer?.setDragImage(badge, -12, -12);
  requestAnimationFrame(() => badge.remove());
  dragged = target;
}

/**
 * The listeners that let mail be dropped on a collection's element.
 * @param {Collection} collection
 */
export function dropListeners({ id, kind }) {
  const accepts = () =>
    may("organise") && dragged && dragged.in !== id && id !== "all" && id !== "drafts";
  /** @param {DragEvent} event @param {boolean} over */
  const light = ({ currentTarget }, over) =>
    currentTarget instanceof Element && currentTarget.classList.toggle("drop", over);
  /** @param {DragEvent} event */
  const hover = (event) => {
    if (!event.dataTransfer?.types.includes(TYPE) || !accepts()) return;
    event.preventDefault();
    light(event, true);
  };
  return {
    ondragenter: hover,
    ondragover: hover,
    ondragleave: (/** @type {DragEvent} */ event) => light(event, false),
    ondrop: (/** @type {DragEvent} */ event) => {
      event.preventDefault();
      light(event, false);
      if (!event.dataTransfer?.types.includes(TYPE)) return;
      if (id === "starred") apply(dragged, starring(true));
      else apply(dragged, kind === "tag" ? tagging(id, true) : moving(id));
    },
  };
}
