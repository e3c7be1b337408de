// The mailboxes that the user can open, with their rights and unread counts kept current.

/** @import { Mailbox } from "../api/sharing.js" */

import { reconnect } from "../api/connection.js";
import { denials, isProblem, Problem } from "../api/http.js";
import { mailboxInUrl, pageOf, sharedId } from "../api/page.js";
import { getMailboxes, getSharedAccount } from "../api/sharing.js";
import { coalesced, sleep } from "../pacing.js";
import { Signal } from "../signal.js";
import { account, mailbox } from "./account.js";
import { place } from "./place.js";
import { rights } from "./rights.js";

/** The event stream tells only of the page's own mailbox, so the others are asked for. */
const POLL = 30_000;
const RETRY = 1000;

/** The user's own comes first. */
export const mailboxes = new Signal(/** @type {Mailbox[]} */ ([]));

/** Whether the page's mailbox is not shared with the user, or no longer. */
export const shutOut = new Signal(false);

const load = coalesced(async () => {
  const all = await getMailboxes();
  const shared = all.find(({ id }) => id === sharedId);
  if (shared) {
    mailbox.set(await getSharedAccount(sharedId));
    rights.set(shared.rights);
  }
  shutOut.set(Boolean(sharedId) && !shared);
  mailboxes.set(all);
});

/** If it fails, what is shown stays until the next time. */
export const refreshMailboxes = () =>
  load().catch((error) => {
    if (!(error instanceof Problem)) throw error;
  });

/** Resolves once `mailbox` and `rights` are known, or `shutOut` is set. */
export async function watchMailboxes() {
  if (sharedId === account.value.id) await loadPage(pageOf("") + location.hash);
  // A history entry from before a sign-out loses its URL, and with it its mailbox.
  if (mailboxInUrl() !== sharedId) await loadPage(pageOf(""));
  place.listen(() => mailboxInUrl() !== sharedId && location.reload());

  if (sharedId) await loadSurely();
  else refreshMailboxes();
  const refreshIfSeen = () => document.hidden || refreshMailboxes();
  setInterval(refreshIfSeen, POLL);
  document.addEventListener("visibilitychange", refreshIfSeen);
  denials.listen(reviewShare);
}

/** After a refusal. The list of mailboxes counts the mail of each, so it is not waited for. */
async function reviewShare() {
  refreshMailboxes();
  try {
    await getSharedAccount(sharedId);
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    if (error.code === "forbidden") shutOut.set(true);
  }
}

async function loadSurely() {
  for (;;) {
    try {
      return await load();
    } catch (error) {
      if (isProblem(error, "forbidden")) return shutOut.set(true);
      if (!(error instanceof Problem)) throw error;
      await Promise.all([reconnect(), sleep(RETRY)]);
    }
  }
}

/** It never resolves, so that this page does nothing more. @param {string} url */
function loadPage(url) {
  history.replaceState(null, "", url);
  location.reload();
  return new Promise(() => {});
}
