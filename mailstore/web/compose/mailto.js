// `mailto:` links (RFC 6068), and the client as the browser's handler for them.

/** @import { Draft } from "./draft.js" */

import { Signal } from "../signal.js";
import { parseAddresses, percentDecoded } from "./address-list.js";
import { distinct } from "./responses.js";

/** The link comes in the fragment, so that it reaches no log. */
const FRAGMENT = "#mailto=";
const WAITING = "mailstore.mailto";

const arrivals = new Signal(0);

/**
 * Only fields that the window shows are taken, so a link can add nothing unseen.
 * @param {string} link
 * @returns {Pick<Draft, "to" | "cc" | "bcc" | "subject" | "text">}
 */
export function parseMailto(link) {
  const [, path = "", query = ""] = /^mailto:\/*([^?#]*)\??([^#]*)/i.exec(link.trim()) ?? [];
  const fields = [`to=${path}`, ...query.split("&")].map((field) => field.split(/=(.*)/s));
  const all = (/** @type {string} */ wanted) =>
    fields
      .filter(([name = ""]) => percentDecoded(name).toLowerCase() === wanted)
      .map(([, value = ""]) => percentDecoded(value));
  const people = (/** @type {string} */ name) => distinct(all(name).flatMap(parseAddresses));
  return {
    to: people("to"),
    cc: people("cc"),
    bcc: people("bcc"),
    subject: (all("subject")[0] ?? "").replace(/\p{Cc}+/gu, " "),
    text: all("body").join("\n").replace(/\r\n?/g, "\n"),
  };
}

/** It is there only on https and localhost, and not in every browser. */
export const canHandleMailto = () => "registerProtocolHandler" in navigator;

/** The browser asks the user, and does not tell the page the answer. */
export const offerToHandleMailto = () =>
  navigator.registerProtocolHandler("mailto", `${location.origin}/${FRAGMENT}%s`);

/** Keeps each link that the browser hands to this tab, where it outlasts signing in. */
export function keepMailtoLinks() {
  const keep = () => {
    if (!location.hash.startsWith(FRAGMENT)) return;
    sessionStorage.setItem(WAITING, percentDecoded(location.hash.slice(FRAGMENT.length)));
    history.replaceState(null, "", location.pathname + location.search);
    arrivals.set(arrivals.value + 1);
  };
  keep();
  // Before any other listener can take the link for a place.
  addEventListener("popstate", keep, { capture: true });
}

/** @param {(link: string) => unknown} open is given the link that is kept, and each later one */
export function takeMailtoLinks(open) {
  arrivals.watch(() => {
    const link = sessionStorage.getItem(WAITING);
    sessionStorage.removeItem(WAITING);
    if (link) open(link);
  });
}
