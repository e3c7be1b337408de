// Where the windows stand. As many are open as fit, and the others wait on a shelf beside them.
// A window is only ever hidden, and never moved, since that would reload its frames.

/** @import { Panel } from "./panel.js" */
/** @import { Writing } from "./writing.js" */

import { closeOnBack } from "../ui/back.js";
import { iconButton } from "../ui/controls.js";
import { fill, h, set } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { report } from "../ui/toast.js";

/** The least that an open window and the shelf need, in pixels and with their gaps. */
const [WINDOW_WIDTH, SHELF_WIDTH] = [460, 232];

const shelf = h("section", { class: "shelf", "aria-label": "Minimised drafts" });
const dock = h("div", { class: "dock" }, shelf);

addEventListener("resize", makeRoom);

export class DraftWindow {
  /** The one that was used last comes last. @type {Set<DraftWindow>} */
  static all = new Set();

  #opener = document.activeElement;
  #close;
  #tab;
  #releaseBack = () => {};

  /**
   * It starts on the shelf.
   * @param {Writing} writing
   * @param {Panel} panel
   * @param {() => Promise<void>} close throws if the window has to stay
   */
  constructor(writing, panel, close) {
    this.writing = writing;
    this.panel = panel;
    this.#close = close;
    this.#tab = shelfTab(writing, panel, () => this.show(), close);
    set(panel.element, { hidden: true, "aria-label": freeName(), onfocusin: () => this.#use() });
    DraftWindow.all.add(this);
    if (!dock.isConnected) document.body.append(dock);
    shelf.append(this.#tab);
    shelf.before(panel.element);
  }

  get isOpen() {
    return !this.panel.element.hidden;
  }

  show() {
    if (!this.isOpen) this.#releaseBack = closeOnBack(() => this.#closeOrStay());
    this.#setOpen(true);
    this.#use();
    makeRoom();
    this.panel.focus();
  }

  minimise() {
    const hadFocus = this.#hasFocus();
    this.#releaseBack();
    this.#setOpen(false);
    if (hadFocus) this.#tab.querySelector("button")?.focus();
  }

  toggleSize() {
    this.panel.element.classList.toggle("large");
    this.#use();
    makeRoom();
  }

  remove() {
    if (!DraftWindow.all.delete(this)) return;
    const hadFocus = this.#hasFocus() || document.activeElement === document.body;
    this.#releaseBack();
    this.panel.element.remove();
    this.#tab.remove();
    if (!hadFocus) return;
    const opener = this.#opener;
    if (opener instanceof HTMLElement) opener.focus();
    if (document.activeElement === document.body) document.getElementById("rows")?.focus();
  }

  #hasFocus() {
    return [this.panel.element, this.#tab].some((part) => part.contains(document.activeElement));
  }

  #use() {
    if (DraftWindow.all.delete(this)) DraftWindow.all.add(this);
  }

  /** @param {boolean} isOpen */
  #setOpen(isOpen) {
    this.panel.element.hidden = !isOpen;
    this.#tab.hidden = isOpen;
  }

  async #closeOrStay() {
    try {
      await this.#close();
      return true;
    } catch (error) {
      if (!report(error)) throw error;
      return false;
    }
  }
}

/** Minimises those that were used longest ago. A large window stands alone. */
function makeRoom() {
  const open = [...DraftWindow.all].filter(({ isOpen }) => isOpen);
  const anyLarge = open.some(({ panel }) => panel.element.matches(".large"));
  const fitting = Math.floor((dock.clientWidth - SHELF_WIDTH) / WINDOW_WIDTH);
  const room = anyLarge ? 1 : Math.max(1, fitting);
  for (const window of open.slice(0, -room)) window.minimise();
}

/** A screen reader lists the windows by their names. */
function freeName() {
  const taken = [...DraftWindow.all].map(({ panel }) => panel.element.ariaLabel);
  let name = "Compose";
  for (let number = 2; taken.includes(name); number++) name = `Compose ${number}`;
  return name;
}

/** @param {Writing} writing @param {Panel} panel @param {() => void} show @param {() => unknown} close */
function shelfTab(writing, panel, show, close) {
  const opener = h("button", { type: "button", class: "grow", onclick: show });
  const closer = iconButton("close", "Close", close);
  const draw = () => {
    const { state, status, unsaved } = writing;
    const trouble = state.warning || (unsaved || state.sending ? status.value : "");
    const title = panel.title.value;
    fill(
      opener,
      icon(trouble ? "spam" : "drafts"),
      h("bdi", {}, title),
      trouble && h("span", { class: "hidden" }, `. ${trouble}`),
    );
    set(opener, { title: trouble || title, "data-troubled": Boolean(trouble) });
    set(closer, { title: "Save and close", "aria-label": `Save and close “${title}”` });
  };
  panel.title.watch(draw);
  writing.status.listen(draw);
  writing.revisions.listen(draw);
  return h("div", {}, opener, closer);
}
