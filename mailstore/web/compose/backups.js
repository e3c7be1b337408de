// This browser's copies of what the server may not have yet. Each message has a key of its own,
// and the tab that writes it holds a claim on that key, which ends with the tab. So a backup that
// can be claimed has lost its window, and no other is ever opened a second time.

import { freshKey } from "../api/http.js";
import { sharedId } from "../api/page.js";
import { account } from "../mail/account.js";
import { sleep } from "../pacing.js";

const PREFIX = "mailstore.draft.";
/** Where version 0.1 kept an account's one backup. */
const OLD_PREFIX = "mailstore.unsaved.";
const ROLL_CALL = 1000;

export class Backup {
  #key;
  #release;

  /** @param {string} key @param {() => void} release */
  constructor(key, release) {
    this.#key = key;
    this.#release = release;
  }

  static fresh() {
    const key = ownPrefix() + freshKey();
    const claimed = claim(key);
    return new Backup(key, () => claimed.then((release) => release?.()));
  }

  /** Claims those of this writer and mailbox that no tab is writing. */
  static async orphans() {
    const own = ownPrefix();
    const old = !sharedId && localStorage.getItem(OLD_PREFIX + account.value.id);
    if (old) {
      localStorage.removeItem(OLD_PREFIX + account.value.id);
      localStorage.setItem(own + freshKey(), old);
    }
    const claims = keysUnder(own).map(async (key) => {
      const release = await claim(key);
      return release ? [new Backup(key, release)] : [];
    });
    return (await Promise.all(claims)).flat();
  }

  read() {
    return JSON.parse(localStorage.getItem(this.#key) ?? "null");
  }

  /** @param {unknown} content @returns {boolean} false if the browser has no room for it */
  write(content) {
    try {
      localStorage.setItem(this.#key, JSON.stringify(content));
      return true;
    } catch (error) {
      if (error instanceof DOMException) return false;
      throw error;
    }
  }

  clear() {
    localStorage.removeItem(this.#key);
  }

  close() {
    this.clear();
    this.#release();
  }
}

/** A backup opens only for whoever wrote it, and only in the mailbox that it was written in. */
const ownPrefix = () => `${PREFIX}${account.value.id}${sharedId && `@${sharedId}`}.`;

/** Of any tab and any account. */
export const hasBackups = () => [PREFIX, OLD_PREFIX].some((prefix) => keysUnder(prefix).length);

/** @param {string} prefix */
const keysUnder = (prefix) => Object.keys(localStorage).filter((key) => key.startsWith(prefix));

/**
 * @param {string} key
 * @returns {Promise<(() => void) | null>} what gives it up, or null if another tab has it
 */
function claim(key) {
  if (!navigator.locks) return claimByRollCall(key);
  return new Promise((resolve) => {
    navigator.locks.request(key, { ifAvailable: true }, (lock) =>
      lock ? new Promise((release) => resolve(() => release(null))) : resolve(null),
    );
  });
}

/** Web Locks exist only on https and localhost. @param {string} key */
async function claimByRollCall(key) {
  const channel = new BroadcastChannel(key);
  let taken = false;
  channel.onmessage = ({ data }) => {
    if (data === "whose") channel.postMessage("mine");
    else taken = true;
  };
  if (localStorage.getItem(key) !== null) {
    channel.postMessage("whose");
    await sleep(ROLL_CALL);
  }
  if (!taken) return () => channel.close();
  channel.close();
  return null;
}
