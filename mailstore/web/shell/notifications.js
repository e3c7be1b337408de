// Desktop notifications of new mail in one's own inbox.
//
// One tab holds a lock and does the announcing for all, so each message is announced once. Before it
// shows anything, it asks the other tabs whether the user is looking at one of them.

/** @import { Row } from "../mail/listing.js" */

import { changes } from "../api/connection.js";
import { isProblem, Problem } from "../api/http.js";
import { getChanges, getCollections } from "../api/mailbox.js";
import { sharedId } from "../api/page.js";
import { account, isMine } from "../mail/account.js";
import { getRowsById, listingOf } from "../mail/listing.js";
import { go, startOf } from "../mail/place.js";
import { coalesced, sleep } from "../pacing.js";
import { counted, nameOf, subjectOf } from "../ui/format.js";

/** Names the lock, the tabs' channel, and the stored id of the account that has asked. */
const NAME = "mailstore.notifications";

/** More messages than this at once share a notification. */
const MOST = 3;
/** How long other tabs have to say that they are in front, in milliseconds. */
const ANSWER_TIME = 3000;

const QUESTION = "Are you in front?";

const INBOX = startOf("inbox");

/** Browsers offer neither on plain http. */
export const canNotify = "Notification" in window && Boolean(navigator.locks);

const tabs = new BroadcastChannel(NAME);

/** @type {Set<Notification>} */
const shown = new Set();

let isAnnouncer = false;
let hasStopped = false;

/** Takes another tab's answer. @type {(isInFront: boolean) => void} */
let hear = () => {};

/** The state up to which mail has been announced, or "" while this tab announces none. */
let state = "";

export function isNotifying() {
  const hasAsked = localStorage.getItem(NAME) === account.value.id;
  return canNotify && hasAsked && Notification.permission === "granted";
}

/** Turns them on, and shows a first one. @returns {Promise<boolean>} whether the browser lets it */
export async function turnOn() {
  if ((await Notification.requestPermission()) !== "granted") return false;
  try {
    show("Notifications are on", { body: "New mail in your inbox will show like this." });
  } catch (error) {
    if (error instanceof TypeError) return false; // as on Android, where no page may show one
    throw error;
  }
  localStorage.setItem(NAME, account.value.id);
  check();
  return true;
}

export function turnOff() {
  localStorage.removeItem(NAME);
  check();
}

export function watchForNewMail() {
  if (!canNotify || sharedId) return;
  tabs.onmessage = ({ data }) =>
    data === QUESTION ? tabs.postMessage(document.hasFocus()) : hear(data);
  navigator.locks.request(NAME, () => {
    isAnnouncer = true;
    changes.watch(check);
    addEventListener("storage", ({ key }) => key === NAME && check());
    return new Promise(() => {});
  });
  // Once the page is gone, a click could open nothing.
  addEventListener("pagehide", closeAll);
}

/** For the rest of this page's life. It also takes back those that are on the desktop. */
export function stopNotifying() {
  hasStopped = true;
  closeAll();
}

const isDue = () => isAnnouncer && !hasStopped && isNotifying();

const check = coalesced(async () => {
  try {
    if (!isDue()) state = "";
    else if (!state) state = (await getCollections()).state;
    else await announceNews();
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    // After any other trouble, the next change tries again from the same state.
    if (isProblem(error, "state_too_old")) state = "";
  }
});

async function announceNews() {
  const delivered = [];
  let page = { state, has_more: true, delivered: /** @type {string[]} */ ([]) };
  while (page.has_more) {
    page = await getChanges(page.state);
    delivered.push(...page.delivered);
  }
  const isWanted = delivered.length > 0 && !(await isInFront());
  const rows = isWanted
    ? await getRowsById({ ...listingOf(INBOX), threads: false }, delivered)
    : [];
  state = page.state;
  const news = rows.filter(
    ({ folders, seen, from }) => folders.includes("inbox") && !seen && !from.some(isMine),
  );
  if (!isDue()) return;
  if (news.length > MOST) announceTogether(news);
  else news.forEach(announce);
}

async function isInFront() {
  if (document.hasFocus()) return true;
  const { pending = [] } = await navigator.locks.query();
  let others = pending.filter(({ name }) => name === NAME).length;
  if (!others) return false;
  const answer = new Promise((resolve) => {
    hear = (isInFront) => (isInFront || --others === 0) && resolve(isInFront);
  });
  tabs.postMessage(QUESTION);
  return Promise.race([answer, sleep(ANSWER_TIME).then(() => false)]);
}

/** @param {Row} row */
function announce(row) {
  const body = [subjectOf(row), row.preview].filter(Boolean).join("\n");
  show(nameOf(row.from[0]), { body, tag: row.id }).addEventListener("click", () =>
    go({ ...INBOX, ...(listingOf(INBOX).threads ? { thread: row.thread } : { message: row.id }) }),
  );
}

/** @param {Row[]} rows */
function announceTogether(rows) {
  const body = [...new Set(rows.map(({ from }) => nameOf(from[0])))].slice(0, 10).join(", ");
  show(counted(rows.length, "new message"), { body }).addEventListener("click", () => go(INBOX));
}

/** @param {string} title @param {NotificationOptions} options */
function show(title, options) {
  const notification = new Notification(title, { ...options, icon: "/web/icons/192.png" });
  shown.add(notification);
  notification.addEventListener("close", () => shown.delete(notification));
  notification.addEventListener("click", () => {
    window.focus();
    notification.close();
  });
  return notification;
}

function closeAll() {
  for (const notification of shown) notification.close();
}
