// Who has signed in to the account lately, by any protocol.

/** @import { SignIn } from "../api/apps.js" */

import { endSignIn, getSignIns, PROTOCOL_NAMES } from "../api/apps.js";
import { h } from "../ui/dom.js";
import { browserOf, fullDate } from "../ui/format.js";
import { entry, liveList, removal, section } from "./parts.js";

/** What each method is called, and what it means to end a sign-in that used it. */
const METHODS = {
  session: { label: "", ending: "It loses access to this account." },
  password: {
    label: "with your password",
    ending: "It is disconnected. To keep it from signing in again, change your password.",
  },
  app_password: {
    label: "with an app password",
    ending: "Its app password is revoked, for every app that uses it.",
  },
  token: { label: "with a token", ending: "Its token is revoked, for every program that uses it." },
  oauth: {
    label: "with single sign-on",
    ending: "It is disconnected. It can sign in again for as long as your provider lets it.",
  },
};

export async function signInsSection() {
  const { element, reload } = liveList(async () =>
    (await getSignIns()).items.map((item) => row(item, reload)),
  );
  await reload();
  const advice =
    "These are from the last 30 days. If one is not yours, end it and change your password.";
  return section("Recent sign-ins", h("p", { class: "hint" }, advice), element);
}

/** @param {SignIn} signIn @param {() => Promise<void>} reload @returns {HTMLElement} */
function row({ id, protocol, client, method, name, signed_in_at, active, current }, reload) {
  const { label, ending } = METHODS[method];
  const title = method === "session" ? browserOf(name) : name || "A mail app";
  const facts = [`${PROTOCOL_NAMES[protocol]} ${label}`.trim(), client, fullDate(signed_in_at)];
  if (current) return entry(title, facts, h("span", { class: "chip" }, "This browser"));
  if (!active) return entry(title, facts, h("span", { class: "faint" }, "Ended"));
  const submit = () => endSignIn(id).then(reload);
  return entry(title, facts, removal({ verb: "End", title, text: ending, submit }));
}
