// Recently deleted: mail that was deleted forever and folders, while the server still keeps them.

/** @import { Choice, DeletedFolder, Destroyed } from "../api/destroyed.js" */

import { noteChange } from "../api/connection.js";
import { changeDestroyed, getDeletedFolders, getDestroyed } from "../api/destroyed.js";
import { Problem } from "../api/http.js";
import { finished } from "../api/mailbox.js";
import { sharedId } from "../api/page.js";
import { isDeleted, loadCollections } from "../mail/collections.js";
import { needs } from "../mail/rights.js";
import { blank, button } from "../ui/controls.js";
import { confirmed, openDialog } from "../ui/dialog.js";
import { fill, h } from "../ui/dom.js";
import { counted, fullDate, nameOf, subjectOf } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { statusLine } from "../ui/status.js";

export function showDeleted() {
  const view = new Deleted();
  openDialog("Recently deleted", "large mail-dialog", ...view.parts);
  view.status.run(() => view.load());
}

class Deleted {
  status = statusLine();
  #hint = h("p", { class: "hint", tabindex: -1 });
  #content = h("div", { class: "entries", tabindex: 0, role: "group", "aria-label": "Deleted" });
  #messages = h("ul", {});
  #more = button("Show more", () => this.status.run(() => this.#loadMore()));
  #footer = h("footer", needs("organise"));
  /** @type {Set<string>} */
  #ticked = new Set();
  /** @type {string | null} */
  #next = null;
  #total = 0;
  /** The id of the message that was deleted last. @type {string | undefined} */
  #newest;
  parts = [this.#hint, this.#content, this.status.element, this.#footer];

  async load() {
    const [page, kept] = await Promise.all([
      getDestroyed(),
      getDeletedFolders(),
      loadCollections(),
    ]);
    // One that came back as the parent of another is still kept, for the sake of its mail.
    const folders = kept.filter(({ id, total }) => total > 0 || isDeleted(id));
    this.#ticked.clear();
    this.#total = page.total;
    this.#newest = page.items[0]?.id;
    const days = counted(page.undelete_days, "day");
    this.#hint.textContent = page.undelete_days
      ? `Mail that was deleted forever, and deleted folders, can be brought back for ${days}.`
      : "This server keeps no deleted mail.";
    fill(this.#messages);
    this.#append(page);
    fill(
      this.#content,
      folders.length > 0 && h("h3", {}, "Folders"),
      h("ul", {}, ...folders.map((folder) => this.#folder(folder))),
      page.total > 0 && h("h3", {}, counted(page.total, "message")),
      this.#messages,
      this.#more,
      !page.total && !folders.length && blank("restore", "Nothing was deleted recently"),
    );
    this.#drawFooter();
    return "";
  }

  async #loadMore() {
    if (!this.#next) return "";
    const last = this.#messages.lastElementChild;
    this.#append(await getDestroyed(this.#next));
    last?.nextElementSibling?.querySelector("input")?.focus();
    return "";
  }

  /** @param {{items: Destroyed[], next: string | null}} page */
  #append({ items, next }) {
    this.#messages.append(...items.map((message) => this.#message(message)));
    this.#next = next;
    this.#more.hidden = !next;
  }

  /** @param {DeletedFolder} folder */
  #folder({ id, path, deleted_at, total }) {
    const bringBack = () => this.#change("undelete", { folder: id }, `“${path}” is back`);
    const attributes = { "aria-label": `Bring back ${path}`, ...needs("organise") };
    const facts = `${counted(total, "message")} · deleted ${fullDate(deleted_at)}`;
    const words = h("span", { class: "grow" }, h("bdi", {}, path), h("small", {}, facts));
    return h("li", {}, icon("folder"), words, button("Bring back", bringBack, attributes));
  }

  /** @param {Destroyed} message */
  #message(message) {
    const { id, from, folder_path, destroyed_at, superseded } = message;
    const onchange = () => {
      if (!this.#ticked.delete(id)) this.#ticked.add(id);
      this.#drawFooter();
    };
    const where = ` · was in ${folder_path} · deleted ${fullDate(destroyed_at)}`;
    const words = h(
      "span",
      { class: "grow" },
      h("bdi", {}, subjectOf(message)),
      h("small", {}, h("bdi", {}, nameOf(from)), where, superseded && " · you have a newer copy"),
    );
    const tick = h("input", { type: "checkbox", onchange, ...needs("organise") });
    return h("li", {}, h("label", {}, tick, words));
  }

  #drawFooter() {
    const ids = [...this.#ticked];
    /** @type {Choice} */
    const choice = ids.length ? { ids } : { all: true };
    const which = ids.length ? counted(ids.length, "message") : "all";
    const erase = async () => {
      const text = "Nobody can bring erased mail back, not even an admin.";
      const title = `Erase ${counted(ids.length || this.#total, "message")}?`;
      if (await confirmed({ title, text, action: "Erase", danger: true }))
        await this.#change("erase", choice, "Erased");
    };
    const bringBack = async () => {
      const text =
        "Each message goes back to the folder that it was deleted from, unless you have a newer copy.";
      const question = { title: "Bring back all that was deleted?", text, action: "Bring back" };
      if (ids.length || (await confirmed(question)))
        await this.#change("undelete", choice, "The mail is back where it was deleted from");
    };
    this.#footer.hidden = !this.#total;
    fill(
      this.#footer,
      !sharedId && button(`Erase ${which}`, erase),
      button(`Bring back ${which}`, bringBack, { class: "button primary" }),
    );
  }

  /** What was deleted after the list was read must not be erased unseen. */
  async #refuseIfGrown() {
    const { total, items } = await getDestroyed();
    if (total <= this.#total && items[0]?.id === this.#newest) return;
    await this.load();
    this.#hint.focus();
    throw new Problem(
      "conflict",
      "This list has changed, so nothing was erased. Look at it again.",
    );
  }

  /** @param {"undelete" | "erase"} verb @param {Choice} choice @param {string} said */
  #change(verb, choice, said) {
    return this.status.run(async (advance) => {
      advance({ done: 0, total: null });
      if (verb === "erase" && "all" in choice) await this.#refuseIfGrown();
      const { task } = await changeDestroyed(verb, choice);
      // One that failed may have done a part.
      await finished(task, advance).finally(async () => {
        noteChange();
        await this.load();
        this.#hint.focus();
      });
      return said;
    });
  }
}
