// Going from one mailbox to another. Someone with whom nothing is shared sees none of it.

/** @import { Mailbox } from "../api/sharing.js" */

import { pageOf, sharedId } from "../api/page.js";
import { closeComposer } from "../compose/composer.js";
import { mailbox } from "../mail/account.js";
import { collections } from "../mail/collections.js";
import { mailboxes, refreshMailboxes, shutOut } from "../mail/mailboxes.js";
import { may } from "../mail/rights.js";
import { inTurn } from "../mail/turns.js";
import { avatar, blank } from "../ui/controls.js";
import { openDialog } from "../ui/dialog.js";
import { h, refill } from "../ui/dom.js";
import { number } from "../ui/format.js";
import { icon } from "../ui/icons.js";

const STANDING = {
  owner: "Your mailbox",
  read: "Read only",
  organise: "Read and organise",
  send: "Read, organise and send",
};

/** It names the page's mailbox, and counts the unread mail in the others. */
export function switcher() {
  const element = h("button", {
    type: "button",
    class: "switcher",
    "aria-haspopup": "dialog",
    onclick: showMailboxes,
  });
  mailboxes.watch((all) => {
    const here = all.find(isHere);
    element.hidden = !here || all.length < 2;
    if (!here) return;
    const elsewhere = all.reduce((sum, one) => sum + (one === here ? 0 : (one.unread ?? 0)), 0);
    refill(
      element,
      h("span", { class: "hidden" }, "Switch mailbox: "),
      avatar(titleOf(here)),
      h("bdi", { class: "grow", title: here.address }, titleOf(here)),
      badge(elsewhere, "unread in other mailboxes", "+"),
      icon("chevron"),
    );
  });
  return element;
}

export function showMailboxes() {
  const list = h("ul", {});
  const stop = mailboxes.watch((all) => refill(list, ...all.map(choice)));
  openDialog("Mailboxes", "mailboxes", list).addEventListener("close", stop);
  list.querySelector("a[aria-current]")?.closest("a")?.focus();
  refreshMailboxes();
}

/**
 * Takes the mail off the screen for as long as the user may not read it. A message that is being
 * written stays, so that its text can be copied.
 */
export function guardMailbox() {
  const home = h("a", { class: "button", href: pageOf("") }, "Go to your own mailbox");
  const why = h("p", { role: "alert" }, "Its owner or an admin can let you in.");
  const notice = blank("lock", "This mailbox is not shared with you", why, home);
  shutOut.watch((isOut) => {
    if (!isOut) return;
    for (const part of document.querySelectorAll(".app, dialog")) part.remove();
    document.body.prepend(h("main", { class: "shut-out" }, notice));
    document.title = "mailstore";
    shutOut.nextChange().then(() => location.reload());
  });
}

/** @param {Mailbox} one */
const isHere = ({ id }) => id === mailbox.value.id;

/** @param {Mailbox} one */
const titleOf = ({ name, address }) => name || address;

/** @param {number | null | undefined} count @param {string} meaning */
function badge(count, meaning, sign = "") {
  if (!count) return null;
  return h(
    "span",
    { class: "badge", title: `${number(count)} ${meaning}` },
    sign + number(count),
    h("span", { class: "hidden" }, ` ${meaning}`),
  );
}

/** @param {Mailbox} one */
function choice(one) {
  const id = one.rights === "owner" ? "" : one.id;
  const follow = async (/** @type {MouseEvent} */ event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    link.closest("dialog")?.close();
    if (id !== sharedId) await switchTo(id);
  };
  const unread = isHere(one) ? collections.value.get("inbox")?.unread : one.unread;
  /** @type {HTMLElement} */
  const link = h(
    "a",
    { href: pageOf(id), "aria-current": isHere(one) ? "true" : null, "data-key": one.id },
    avatar(titleOf(one)),
    h(
      "span",
      { class: "grow" },
      h("bdi", {}, titleOf(one)),
      one.name && h("small", {}, one.address),
      h("small", {}, STANDING[one.rights]),
    ),
    badge(unread, "unread"),
  );
  link.addEventListener("click", follow);
  return h("li", {}, link);
}

/** What was written or changed here reaches the server first. @param {string} id */
async function switchTo(id) {
  if (may("send")) await closeComposer();
  await inTurn(async () => {});
  location.assign(pageOf(id));
}
