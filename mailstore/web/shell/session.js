// Signing in. When a session ends in the middle of things, the form opens over the page,
// so whatever was typed is still there afterwards and the requests that waited go through.

import { getAccount, signIn } from "../api/account.js";
import { reconnect } from "../api/connection.js";
import { expired, Problem } from "../api/http.js";
import { account } from "../mail/account.js";
import { beginVisit, endVisit } from "../mail/place.js";
import { sleep } from "../pacing.js";
import { blank, button } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { showDoor, signInForm } from "./door.js";
import { signedIn } from "./preferences.js";
import { endSession, followOtherTabs, hasLeft, keepSigningOut } from "./sign-out.js";

/** Set while the client ends its own session and is about to make the next. */
let renewal = Promise.resolve();

/** Resolves when someone is signed in. */
export async function startSession() {
  if (!(signedIn.value && (await resume()))) await frontDoor();
  if (signedIn.value && signedIn.value !== account.value.id) endVisit();
  beginVisit();
  signedIn.set(account.value.id);
  expired.listen((now) => now && signInAgain());
  followOtherTabs();
}

/**
 * Runs something that ends this session, and signs in again without troubling the user.
 * @param {() => Promise<unknown>} work
 * @param {string} password
 */
export async function renewSession(work, password) {
  const renewed = work().then(() => signIn(account.value.address, password));
  renewal = renewed.catch(() => {});
  await renewed;
}

/** @returns {Promise<boolean>} whether the cookie is still good */
async function resume() {
  /** @type {HTMLElement | undefined} */
  let notice;
  try {
    for (;;) {
      try {
        account.set(await getAccount({ anonymous: true }));
        return true;
      } catch (error) {
        if (!(error instanceof Problem)) throw error;
        if (hasLeft || (error.code !== "offline" && error.code !== "unavailable")) return false;
        const more = [h("p", {}, error.message), button("Sign out", endSession)];
        notice ??= blank("offline", "Waiting for the server", ...more);
        if (!notice.isConnected) document.body.prepend(notice);
        await reconnect();
      }
    }
  } finally {
    notice?.remove();
  }
}

/** @returns {Promise<void>} */
function frontDoor() {
  return new Promise((resolve) => {
    if (hasLeft) return; // the page has a door already, and is loaded again from there
    keepSigningOut();
    const page = showDoor(async () => {
      account.set(await getAccount({ anonymous: true }));
      page.remove();
      resolve();
    });
  });
}

async function signInAgain() {
  await Promise.race([renewal, sleep(5000)]);
  // The request that was refused may have left before the present cookie came.
  const now = await getAccount({ anonymous: true }).catch(() => null);
  if (hasLeft) return;
  if (now?.id === account.value.id) return expired.set(false);
  const dialog = h(
    "dialog",
    { class: "dialog door", "aria-label": "Sign in again", closedby: "none" },
    h("h2", {}, "Your session has ended"),
    h("p", { class: "hint" }, "Sign in again to go on. Nothing that you typed is lost."),
    signInForm(account.value.address, () => expired.set(false)),
    button("Use another account", endSession, { class: "link" }),
  );
  dialog.addEventListener("cancel", (event) => event.preventDefault());
  document.body.append(dialog);
  dialog.showModal();
  await expired.nextChange();
  dialog.close();
  dialog.remove();
}
