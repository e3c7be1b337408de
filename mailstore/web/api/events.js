import { coalesced, sleep } from "../pacing.js";
import { noteChange, reconnect } from "./connection.js";
import { url } from "./http.js";
import { sharedId } from "./page.js";

/** The least time between two refreshes, for an import announces many commits a second. */
const PACE = 250;

/** So many mailboxes have a stream at once. Any other that is open is read again now and then. */
const STREAMS = 3;
const POLL = 10_000;

const NAME = `mailstore.events${sharedId && `.${sharedId}`}`;

const tabs = new BroadcastChannel(NAME);

const announce = coalesced(async () => {
  noteChange();
  await sleep(PACE);
});

/**
 * Notes every change to the mailbox as it happens. A browser has six HTTP/1.1 connections to a
 * host for all its tabs, so one tab holds a mailbox's stream and tells the others.
 */
export function watchEvents() {
  tabs.onmessage = announce;
  if (navigator.locks) navigator.locks.request(NAME, listenOrPoll);
  else listen();
}

async function listenOrPoll() {
  for (;;) {
    for (let slot = 0; slot < STREAMS; slot++) {
      const name = `mailstore.stream.${slot}`;
      await navigator.locks.request(name, { ifAvailable: true }, (lock) => lock && listen());
    }
    await sleep(POLL);
    announceEverywhere();
  }
}

async function listen() {
  for (;;) {
    const stream = new EventSource(url("/events"));
    // Opening counts as a change, since anything may have happened while no stream was open.
    stream.onopen = stream.onmessage = announceEverywhere;
    await new Promise((resolve) => stream.addEventListener("error", resolve));
    stream.close();
    await sleep(2000);
    await reconnect();
    // EventSource hides its status. If that was a refusal, the refresh meets it too.
    announceEverywhere();
  }
}

function announceEverywhere() {
  tabs.postMessage(null);
  announce();
}
