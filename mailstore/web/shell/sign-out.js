// Signing out, which needs nothing of the server and leaves nothing for the next person.

import { dropKey, finishSignOut } from "../api/account.js";
import { expired, Problem } from "../api/http.js";
import { abandonComposer, closeComposer, hasUnsavedWriting } from "../compose/composer.js";
import { endVisit, forgetPlaces } from "../mail/place.js";
import { sleep } from "../pacing.js";
import { confirmed } from "../ui/dialog.js";
import { showSignedOut } from "./door.js";
import { stopNotifying } from "./notifications.js";
import { signedIn } from "./preferences.js";

/** How long the user is kept waiting for a server that does not answer. */
const PATIENCE = 4000;
const RETRY = 3000;

/** The keys of writing that the server lacks. Tabs of an earlier release use the second form. */
const BACKUP = /^mailstore\.(draft|unsaved)/;

/** Whether this page has been emptied. Its modules run on until it is loaded again. */
export let hasLeft = false;

export async function endSession() {
  // Without a session nothing can be saved.
  const isStuck = !expired.value && !(await succeeds(closeComposer()));
  if (isStuck || hasUnsavedWriting()) {
    const title = "Sign out and lose what is not saved?";
    const text =
      "A message that was written in this browser is not saved in Drafts. " +
      "Signing out deletes the text that is not saved.";
    if (!(await confirmed({ title, text, action: "Sign out", danger: true }))) return;
  }
  dropKey();
  endVisit();
  signedIn.set("");
  await leave();
}

/** Leaves when another tab signs out, or in as someone else: the cookies are that tab's too. */
export function followOtherTabs() {
  const mine = signedIn.value;
  const check = () => {
    if (signedInNow() !== mine) leave();
  };
  addEventListener("storage", check);
  addEventListener("pageshow", check); // a page that Back brings out of the cache has heard nothing
}

/** @returns {string} what `signedIn` is after the changes of other tabs */
function signedInNow() {
  return JSON.parse(localStorage.getItem("mailstore.account") ?? '""');
}

/** Empties this tab, once the account that it shows is no longer the browser's. */
async function leave() {
  if (hasLeft) return;
  hasLeft = true;
  stopNotifying();
  const backups = Object.entries(localStorage).filter(([key]) => BACKUP.test(key));
  abandonComposer();
  for (const [key, text] of backups) {
    // Someone else's sign-in has asked nothing, and so deletes nothing: the writer may come back.
    if (signedInNow()) localStorage.setItem(key, text);
    else localStorage.removeItem(key);
  }
  document.body.replaceChildren();
  document.title = "mailstore";
  addEventListener("keydown", (event) => event.stopImmediatePropagation(), { capture: true });
  const [isOver] = await Promise.all([succeeds(finishSignOut()), forgetPlaces()]);
  if (isOver) return location.reload();
  // A reload would now give the browser's error page.
  showSignedOut();
  await keepSigningOut();
}

/** Tells the server of a sign-out that it has missed, as soon as it listens. */
export async function keepSigningOut() {
  while (!(await succeeds(finishSignOut()))) await sleep(RETRY);
}

/** @param {Promise<unknown>} work */
function succeeds(work) {
  const refused = (/** @type {unknown} */ error) => {
    if (!(error instanceof Problem)) throw error;
    return false;
  };
  return Promise.race([work.then(() => true, refused), sleep(PATIENCE).then(() => false)]);
}
