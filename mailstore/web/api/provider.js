// Asking an identity provider who is there. It runs in a window of its own, so this page stays
// as it is. The answer comes by broadcast, since a provider may cut its window off from the opener.

import { Problem } from "./http.js";

/** @type {BroadcastChannel | undefined} */
let waiting;

/**
 * Call it straight from a click, or the browser blocks the window. If the user closes the window,
 * it never settles. A later call takes its place.
 * @param {() => Promise<{url: string, flow: string}>} start
 * @returns {Promise<{flow: string, answer: string}>} what the server needs to finish
 */
export async function askProvider(start) {
  const popup = window.open("", "_blank", "popup,width=520,height=680");
  if (!popup) throw new Problem("popup", "Allow this site to open a window, and try again.");
  const { url, flow } = await start().catch((error) => {
    popup.close();
    throw error;
  });
  const stateOf = (/** @type {string} */ href) => new URL(href).searchParams.get("state");
  waiting?.close();
  const channel = new BroadcastChannel("single-sign-on");
  waiting = channel;
  popup.opener = null; // or the provider's page could replace this one
  popup.location.href = url;
  return new Promise((resolve) => {
    channel.addEventListener("message", ({ data: answer }) => {
      if (stateOf(answer) !== stateOf(url)) return; // it is another tab's
      channel.close();
      resolve({ flow, answer });
    });
  });
}
