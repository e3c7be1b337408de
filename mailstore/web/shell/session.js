// Signing in. When a session ends in the middle of things, the form opens over the page,
// so whatever was typed is still there afterwards and the requests that waited go through.

import { getAccount, openSession } from "../api/account.js";
import { reconnect } from "../api/connection.js";
import { expired, isProblem, Problem, signedInAgain } from "../api/http.js";
import { account } from "../mail/account.js";
import { beginVisit, endVisit } from "../mail/place.js";
import { sleep } from "../pacing.js";
import { linkSteps, takeLink } from "../sign-in/link.js";
import { signInSteps } from "../sign-in/steps.js";
import { blank, button } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { doorTo, reloadAdmitted, showFront, wasAdmitted } from "./door.js";
import { signedIn } from "./preferences.js";
import { endSession, followOtherTabs, hasLeft, keepSigningOut } from "./sign-out.js";

/** Set while the client ends its own session and is about to make the next. */
let renewal = /** @type {Promise<unknown>} */ (Promise.resolve());

/** A password that was chosen just now, and need not be typed again before the second step. */
let chosen = "";

/** Tabs share their cookies, so one that has a session tells the others whose it is. */
const tabs = new BroadcastChannel("mailstore.session");

/** Resolves when someone is signed in. */
export async function startSession() {
  const link = takeLink();
  const mayResume = (wasAdmitted() || signedIn.value) && !link;
  if (!(mayResume && (await resume()))) await frontDoor(link);
  if (signedIn.value && signedIn.value !== account.value.id) endVisit();
  beginVisit();
  signedIn.set(account.value.id);
  tabs.postMessage(account.value.id);
  tabs.onmessage = ({ data }) => data === account.value.id && expired.set(false);
  expired.listen((now) => now && signInAgain());
  followOtherTabs();
}

/**
 * Runs something that ends this session, and signs in again, asking only for a second factor.
 * @param {() => Promise<unknown>} work
 * @param {string} password
 */
export async function renewSession(work, password) {
  const { address } = account.value;
  const renewed = work().then(() => openSession("/sessions", { address, password }));
  renewal = Promise.allSettled([renewed]);
  try {
    await renewed;
  } catch (error) {
    if (!isProblem(error, "second_factor_required")) throw error;
    chosen = password;
    await signedInAgain();
    chosen = "";
  }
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

/** @param {string} link its secret, if one led here @returns {Promise<void>} */
function frontDoor(link) {
  return new Promise((resolve) => {
    if (hasLeft) return; // the page has a door already, and is loaded again from there
    keepSigningOut();
    const door = doorTo(async () => {
      account.set(await getAccount({ anonymous: true }));
      page.remove();
      resolve();
    });
    const page = showFront(link ? linkSteps(door, link) : signInSteps(door));
  });
}

async function signInAgain() {
  await Promise.race([renewal, sleep(5000)]);
  // The request that was refused may have left before the present cookie came.
  const now = await getAccount({ anonymous: true }).catch(() => null);
  if (hasLeft || !expired.value) return;
  if (now?.id === account.value.id) return expired.set(false);
  const door = doorTo(async () => {
    // A passkey or a provider may have named someone else, who must not go on with this page.
    const { id } = await getAccount({ anonymous: true });
    if (id !== account.value.id) return reloadAdmitted();
    tabs.postMessage(id);
    expired.set(false);
  });
  const dialog = h(
    "dialog",
    { class: "dialog door", "aria-label": "Sign in again", closedby: "none" },
    h("h2", {}, chosen ? "Your password is changed" : "Your session has ended"),
    h("p", { class: "hint" }, "Sign in again to go on. Nothing that you typed is lost."),
    signInSteps(door, { address: account.value.address, password: chosen }),
    button("Use another account", endSession, { class: "link" }),
  );
  dialog.addEventListener("cancel", (event) => event.preventDefault());
  document.body.append(dialog);
  dialog.showModal();
  await expired.nextChange();
  dialog.close();
  dialog.remove();
}
