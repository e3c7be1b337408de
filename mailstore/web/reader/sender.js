// Who sent a message: whether to believe it, and what the mailbox has decided about them.

/** @import { Standing } from "../api/reading.js" */
/** @import { Address, Message } from "../api/types.js" */
/** @import { MenuItem } from "../ui/menu.js" */

import { setBlocked } from "../api/filters.js";
import { Problem } from "../api/http.js";
import { getStanding } from "../api/reading.js";
import { isMine } from "../mail/account.js";
import { needs } from "../mail/rights.js";
import { Signal } from "../signal.js";
import { button } from "../ui/controls.js";
import { ask } from "../ui/dialog.js";
import { fill, h } from "../ui/dom.js";
import { undirected } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { toast } from "../ui/toast.js";

export class Sender {
  /** Until the server has answered, nothing is blocked and no image loads. */
  standing = new Signal(/** @type {Standing} */ ({ blocked_as: [], load_images: false }));
  #id;
  #from;

  /** @param {{id: string, from: Address | null}} message */
  constructor({ id, from }) {
    this.#id = id;
    this.#from = from;
  }

  /** Null if From holds no address, or one of the mailbox's own. */
  get address() {
    const from = this.#from;
    return from?.email.includes("@") && !isMine(from) ? from.email : null;
  }

  /** A message can be read without the answer, so a refusal is not shown. */
  async refresh() {
    try {
      if (this.address) this.standing.set(await getStanding(this.#id));
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
    }
  }

  /** @returns {MenuItem | null} */
  blockItem() {
    const { address } = this;
    if (!address) return null;
    const item = /** @type {const} */ ({ icon: "offline", right: "organise" });
    return this.standing.value.blocked_as.length
      ? { ...item, label: "Unblock sender", run: () => this.#unblock() }
      : { ...item, label: "Block sender", run: () => this.#block(address) };
  }

  /** It shows only while the sender is blocked. */
  blockedNote() {
    const text = h("span", { class: "grow" });
    const unblock = button("Unblock", () => this.#unblock(), needs("organise"));
    const note = h("p", { class: "strip" }, icon("offline"), text, unblock);
    this.standing.watch(({ blocked_as }) => {
      if (note.contains(document.activeElement)) note.closest("article")?.focus();
      note.hidden = !blocked_as.length;
      fill(text, !note.hidden && `New mail from ${listed(blocked_as)} goes to Spam.`);
    });
    return note;
  }

  /** @param {string} address */
  async #block(address) {
    const submit = async () => {
      await setBlocked(address, true);
      await this.refresh();
      toast("Sender blocked");
    };
    await ask(
      { title: "Block this sender?", action: "Block", submit },
      h("strong", { class: "address" }, undirected(address)),
      h("p", {}, "Their new mail will go to Spam. What they have already sent stays where it is."),
    );
  }

  async #unblock() {
    const { blocked_as } = this.standing.value;
    for (const entry of blocked_as) await setBlocked(entry, false);
    await this.refresh();
    toast(`Unblocked ${listed(blocked_as)}`);
  }
}

/** @param {string[]} entries addresses, and `@domain` for a domain */
const listed = (entries) => entries.map((entry) => entry.replace(/^@/, "anyone at ")).join(" and ");

/** @param {Message} message */
export const isForged = ({ authentication }) => authentication?.dmarc?.result === "fail";

/** @param {Message} message */
export function forgeryWarning(message) {
  if (!isForged(message)) return null;
  const domain = undirected(message.from?.email.split("@").at(-1) || "its sender");
  const text = h(
    "span",
    { class: "grow" },
    h("strong", {}, "This message may be forged. "),
    "It failed the check that it comes from ",
    h("bdi", {}, domain),
    " (DMARC). Be careful with its links and files.",
  );
  return h("p", { class: "forged", role: "note" }, icon("spam"), text);
}
