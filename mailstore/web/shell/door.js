// The mail client's door. Its sessions are kept in cookies.

/** @import { Door } from "../sign-in/steps.js" */
/** @import { Child } from "../ui/dom.js" */

import { openSession } from "../api/account.js";
import { signInSteps } from "../sign-in/steps.js";
import { h } from "../ui/dom.js";

/** Tells the next page in this tab that it has a session, whose cookie it cannot see. */
const ADMITTED = "mailstore.admitted";

/** @param {() => unknown} enter is called once someone has signed in @returns {Door} */
export function doorTo(enter) {
  return { open: openSession, session: () => ({ anonymous: true }), enter };
}

export function reloadAdmitted() {
  sessionStorage.setItem(ADMITTED, "yes");
  location.reload();
}

/** Whether the last page in this tab ended by signing in. It says so once. */
export function wasAdmitted() {
  const mark = sessionStorage.getItem(ADMITTED);
  sessionStorage.removeItem(ADMITTED);
  return Boolean(mark);
}

/** For a page that has been emptied, and cannot be loaded again while the server is away. */
export function showSignedOut() {
  const note = h("p", { class: "hint", role: "status" }, "You are signed out.");
  showFront(note, signInSteps(doorTo(reloadAdmitted)));
}

/** A page with nothing but a card. @param {Child[]} children */
export function showFront(...children) {
  const page = h("main", { class: "front" }, h("div", { class: "door" }, brand("h1"), ...children));
  document.body.prepend(page);
  return page;
}

/** @param {"h1" | "div"} tag */
export function brand(tag) {
  return h(tag, { class: "brand" }, h("img", { src: "/web/icon.svg", alt: "" }), "mailstore");
}
