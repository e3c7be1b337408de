// One message in the reader: a line while folded, and whole when not.

/** @import { Address, Message, Summary } from "../api/types.js" */

import { Problem } from "../api/http.js";
import { getMessage } from "../api/mailbox.js";
import { editDraft, respond } from "../compose/composer.js";
import { pivot } from "../list/navigation.js";
import { draftOf, isUnsent } from "../mail/listing.js";
import { needs } from "../mail/rights.js";
import { avatar, button, iconButton } from "../ui/controls.js";
import { fill, h, refill } from "../ui/dom.js";
import { fullDate, nameOf, shortDate, spelled, undirected } from "../ui/format.js";
import { attached } from "./attachments.js";
import { deliveryMark, deliveryReport } from "./delivery.js";
import { bodyWithImages } from "./images.js";
import { invitationCard } from "./invitation.js";
import { moreMenu } from "./more.js";
import { forgeryWarning, Sender } from "./sender.js";
import { timerMark, timerReport } from "./timer.js";
import { unsubscribeLink } from "./unsubscribe.js";

const MOST_NAMED = 8;

export class Card {
  #head = h("header", {});
  #body = h("div", { class: "body" });
  element = h("article", { class: "card", tabindex: -1 }, this.#head, this.#body);
  folded = true;
  /** @type {Message | undefined} */
  #message;
  /** @type {Summary | Message} */
  #summary;

  /** @param {Summary | Message} summary */
  constructor(summary) {
    this.#summary = summary;
    this.sender = new Sender(summary);
    if ("text" in summary) this.#message = summary;
    this.element.ariaLabel = `${nameOf(summary.from)}, ${fullDate(summary.received_at)}`;
    this.#drawHead();
  }

  get summary() {
    return this.#summary;
  }

  set summary(summary) {
    const before = changeable(this.#summary);
    this.#summary = summary;
    if (changeable(summary) !== before) this.#drawHead();
  }

  /** The whole message once it has come, and until then its summary. */
  get fullest() {
    return this.#message ?? this.summary;
  }

  /** @param {boolean} folded */
  async fold(folded) {
    if (folded === this.folded) return;
    this.folded = folded;
    this.#drawHead();
    if (!folded && !this.#body.hasChildNodes()) await this.#load();
  }

  async #load() {
    fill(this.#body, h("p", { class: "faint" }, this.summary.preview));
    try {
      const standing = this.sender.refresh();
      this.#message ??= await getMessage(this.summary.id);
      if (this.#message.has_remote_images) await standing;
      this.#drawHead();
      fill(this.#body, ...content(this.#message, this.sender));
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      const again = button("Try again", () => this.#load());
      fill(this.#body, h("p", { class: "strip", role: "alert" }, error.message, again));
    }
  }

  #drawHead() {
    this.element.classList.toggle("folded", this.folded);
    this.#body.hidden = this.folded;
    refill(this.#head, ...(this.folded ? this.#line() : this.#heading()));
  }

  #line() {
    const { from, preview, received_at } = this.summary;
    const attributes = { type: "button", "data-key": "fold", "aria-expanded": false };
    const line = h(
      "button",
      { ...attributes, class: "line", onclick: () => this.fold(false) },
      avatar(nameOf(from)),
      h("bdi", { class: "name" }, draftOf(this.summary) ? "Draft" : nameOf(from)),
      h("bdi", { class: "preview" }, preview),
      deliveryMark(this.summary.delivery),
      timerMark(this.summary),
      h("time", { datetime: received_at }, shortDate(received_at)),
    );
    return [line];
  }

  #heading() {
    const { summary } = this;
    const { from, received_at } = summary;
    const draft = draftOf(summary);
    const { to = summary.to, cc = [], bcc = [] } = this.#message ?? {};
    const sender = h(
      "button",
      { type: "button", class: "name", title: "Show all from this sender", "data-key": "sender" },
      h("bdi", {}, undirected(nameOf(from))),
    );
    sender.classList.toggle("address", !from?.name);
    const address = from?.name && h("bdi", { class: "faint address" }, undirected(from.email));
    sender.addEventListener("click", () => pivot("sender", this.summary));
    const sending = needs("send");
    const fold = { "data-key": "fold", "aria-expanded": true, class: "icon-button fold" };
    return [
      avatar(nameOf(from)),
      h("div", { class: "from" }, sender, address, unsubscribeLink(this.#message)),
      h("time", { datetime: received_at }, fullDate(received_at)),
      h("div", { class: "to" }, people("To", to), people("Cc", cc), people("Bcc", bcc)),
      h(
        "div",
        { class: "tools" },
        draft ? button("Edit draft", () => editDraft(draft), sending) : null,
        !isUnsent(summary) &&
          iconButton(
            "reply",
            "Reply to this message",
            () => respond("reply", this.fullest),
            sending,
          ),
        !isUnsent(summary) &&
          iconButton(
            "forward",
            "Forward this message",
            () => respond("forward", this.fullest),
            sending,
          ),
        moreMenu(this),
        iconButton("chevron", "Fold", () => this.fold(true), fold),
      ),
      sentBy(summary),
      !(summary.sent_by && summary.delivery?.status === "sent") && deliveryReport(summary.delivery),
      timerReport(summary),
    ];
  }
}

/** All that can change of what a card shows. @param {Summary} summary */
function changeable(summary) {
  const { delivery, sent_by, send_at, snoozed_until, woke_at } = summary;
  return JSON.stringify([delivery, sent_by, send_at, snoozed_until, woke_at, draftOf(summary)]);
}

/** Which delegate sent it. @param {Summary} summary */
function sentBy({ sent_by, send_at }) {
  if (!sent_by) return null;
  const verb = send_at ? "Scheduled" : "Sent";
  return h("p", { class: "delivery" }, `${verb} by `, h("bdi", {}, sent_by));
}

/** @param {string} label @param {Address[]} addresses */
function people(label, addresses) {
  if (!addresses.length) return null;
  const named = (/** @type {Address[]} */ some, /** @type {boolean} */ whole) =>
    some.flatMap((address, index) => [
      index ? ", " : " ",
      h("bdi", { title: address.email }, whole ? spelled(address) : nameOf(address)),
    ]);
  const others = addresses.length - MOST_NAMED;
  const brief = [...named(addresses.slice(0, MOST_NAMED), false), others > 0 && ` +${others}`];
  return h("details", {}, h("summary", {}, label, ...brief), h("p", {}, ...named(addresses, true)));
}

/** @param {Message} message @param {Sender} sender */
function content(message, sender) {
  const { id, invitation, attachments } = message;
  return [
    forgeryWarning(message),
    sender.blockedNote(),
    invitation && invitationCard(invitation, id),
    ...bodyWithImages(message, sender),
    ...attached(id, attachments),
  ];
}
