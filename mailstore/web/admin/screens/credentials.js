// Helping someone into their account: a link to choose a password, and a reset of second factors.

/** @import { Account, Link } from "../types.js" */

import { isProblem } from "../../api/http.js";
import { button } from "../../ui/controls.js";
import { openDialog } from "../../ui/dialog.js";
import { h } from "../../ui/dom.js";
import { fullDate } from "../../ui/format.js";
import { hinted } from "../inputs.js";
import { action, change, copy, fact, faint, moment, text } from "../parts.js";
import { call, path } from "../session.js";

/** @type {Record<string, string>} */
const FACTORS = { totp: "Authenticator app", passkey: "Passkey" };

/** @param {Account} account @param {boolean} mayChange */
export function factorsFact(account, mayChange) {
  const names = account.second_factors.map((kind) => FACTORS[kind] ?? kind);
  if (!names.length) return fact("Second factor", faint("None"));
  const reset = action("Reset", "the second factor", () => resetFactors(account));
  return fact("Second factor", names.join(", "), mayChange && reset);
}

/** @param {Account} account */
export async function linkFact(account) {
  /** @type {Link | null} */
  const link = await call("GET", path`/accounts/${account.id}/link`).catch((error) => {
    if (isProblem(error, "not_found")) return null;
    throw error;
  });
  const name = account.has_password ? "Reset link" : "Invitation link";
  const make = action(link ? "Replace" : "Make", "a link", () => makeLink(account, name));
  if (!link) return fact(name, faint("None"), make);
  const cancel = action("Cancel", "the link", () => cancelLink(account));
  return fact(name, ["Not used yet. It ends on ", moment(link.expires_at), "."], [cancel, make]);
}

/** @param {Account} account */
function resetFactors({ id, address }) {
  const submit = () => call("DELETE", path`/accounts/${id}/factors`);
  const title = "Reset the second factor?";
  return change(
    { title, action: "Reset", danger: true, done: "The second factor was reset", submit },
    h(
      "p",
      {},
      text(address),
      " loses all its second factors and recovery codes, and is signed out.",
    ),
    h("p", {}, "Its password alone then lets someone in, so make sure of who is asking."),
  );
}

/** @param {Account} account @param {string} name */
function makeLink({ id, address, has_password }, name) {
  const submit = async () => {
    showLink(name, await call("POST", path`/accounts/${id}/link`, { body: {} }));
  };
  const title = has_password ? "Make a reset link" : "Make an invitation link";
  return change(
    { title, action: "Make link", done: "The link was made", submit },
    h("p", {}, "Whoever opens it can choose the password of ", text(address), "."),
    has_password && h("p", { class: "hint" }, "The present password works until then."),
  );
}

/** @param {string} name @param {Link & {url: string}} link */
function showLink(name, { url, expires_at }) {
  const input = h("input", { class: "secret", readonly: true, value: url, autofocus: true });
  const hint = `It works once, until ${fullDate(expires_at)}. It cannot be shown again.`;
  const copier = button("Copy", () => copy(url), { class: "button primary" });
  openDialog(
    name,
    "small",
    hinted("Link", input, hint),
    isSecureContext && h("footer", {}, copier),
  );
  input.select();
}

/** @param {Account} account */
function cancelLink({ id }) {
  const submit = () => call("DELETE", path`/accounts/${id}/link`);
  return change(
    { title: "Cancel the link?", action: "Cancel link", done: "The link was cancelled", submit },
    h("p", {}, "It stops working at once."),
  );
}
