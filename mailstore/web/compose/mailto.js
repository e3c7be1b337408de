// `mailto:` links (RFC 6068), and the client as the browser's handler for them.

/** @import { Draft } from "./draft.js" */

import { MAILTO } from "../mail/place.js";
import { Signal } from "../signal.js";
import { parseAddresses, percentDecoded } from "./address-list.js";
import { distinct } from "./responses.js";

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

/** The browser asks the user, and keeps the answer to itself. A fragment reaches no log. */
export const offerToHandleMailto = () =>
  navigator.registerProtocolHandler("mailto", `${location.origin}/${MAILTO}%s`);

/** Keeps each link that the browser hands to this tab, where it outlasts signing in. */
export function keepMailtoLinks() {
  const keep = () => {
    if (!location.hash.startsWith(MAILTO)) return;
    sessionStorage.setItem(WAITING, percentDecoded(location.hash.slice(MAILTO.length)));
    history.replaceState(null, "", location.pathname + location.search);
    arrivals.set(arrivals.value + 1);
  };
  keep();
  addEventListener("popstate", keep);
}

/** @param {(link: string) => unknown} open is given the link that is kept, and each later one */
export function takeMailtoLinks(open) {
  arrivals.watch(() => {
    const link = sessionStorage.getItem(WAITING);
    sessionStorage.removeItem(WAITING);
    if (link) open(link);
  });
}
