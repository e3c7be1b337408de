// One account, and all that can be changed about it.

/** @import { Account, Forward } from "../types.js" */

import { isProblem } from "../../api/http.js";
import { button } from "../../ui/controls.js";
import { h } from "../../ui/dom.js";
import {
  addressesInput,
  addressInput,
  checkbox,
  hinted,
  passwordField,
  sizeField,
} from "../inputs.js";
import {
  action,
  bytes,
  change,
  chip,
  fact,
  facts,
  faint,
  gauge,
  lines,
  link,
  moment,
  removeForGood,
  text,
} from "../parts.js";
import { go, href, place } from "../place.js";
import { call, path } from "../session.js";
import { addAlias, removeAlias } from "./aliases.js";
import { factorsFact, linkFact } from "./credentials.js";
import { sharesSection } from "./shares.js";

export async function accountScreen() {
  const { name } = place.value;
  /** @type {[Account, Forward | null]} */
  const [account, forward] = await Promise.all([
    call("GET", path`/accounts/${name}`),
    call("GET", path`/accounts/${name}/forward`).catch((error) => {
      if (isProblem(error, "forbidden")) return null;
      throw error;
    }),
  ]);
  const [invitation, shares] = forward
    ? await Promise.all([linkFact(account), sharesSection(account)])
    : [];
  /** @param {string} verb @param {string} object @param {(account: Account) => unknown} open */
  const offer = (verb, object, open) => forward && action(verb, object, () => open(account));
  const aliases = account.aliases.map((alias) =>
    h(
      "li",
      {},
      text(alias),
      offer("Remove", alias, ({ id }) => removeAlias(id, alias)),
    ),
  );
  const domains = account.administers.map((one) => h("li", {}, link(one, href("domains", one))));
  const sheet = facts(
    fact("Address", text(account.address), offer("Rename", "the account", rename)),
    fact(
      "Name",
      account.name ? text(account.name) : faint("None"),
      offer("Change", "the name", setName),
    ),
    fact(
      "Password",
      account.has_password ? "Set" : faint("None"),
      offer("Change", "the password", setPassword),
    ),
    invitation,
    factorsFact(account, Boolean(forward)),
    fact("Usage", gauge(account), offer("Set quota", "of the account", setQuota)),
    account.suspended
      ? fact("Status", chip("Suspended", true), offer("Resume", "the account", resume))
      : fact("Status", "Active", offer("Suspend", "the account", suspend)),
    fact(
      "Aliases",
      aliases.length ? h("ul", {}, ...aliases) : faint("None"),
      offer("Add", "an alias", ({ address }) => addAlias(address)),
    ),
    forward &&
      fact(
        "Forwarding",
        spelled(forward),
        offer("Change", "forwarding", () => setForward(account, forward)),
      ),
    domains.length > 0 && fact("Admin of", h("ul", {}, ...domains)),
    fact("Added", moment(account.created_at)),
  );
  if (!forward) {
    const why = "It has rights in another domain, so only the operator may change it.";
    return { title: account.address, body: [h("p", { class: "hint" }, why), sheet] };
  }
  const actions = [
    h("a", { class: "button", href: href("undelete", account.id) }, "Destroyed mail"),
    button("Remove account", () => remove(account)),
  ];
  return { title: account.address, actions, body: [sheet, shares] };
}

/** @param {Forward} forward */
function spelled({ to, keep_copy }) {
  if (!to.length) return faint("Off");
  return [lines(to), faint(keep_copy ? "A copy stays here." : "No copy stays here.")];
}

/** @param {Account} account @param {object} body */
const patch = ({ id }, body) => call("PATCH", path`/accounts/${id}`, { body });

/** @param {Account} account */
function setName(account) {
  const name = h("input", { value: account.name, dir: "auto", autocomplete: "off" });
  const submit = () => patch(account, { name: name.value.trim() });
  return change(
    { title: "Change the name", action: "Save", done: "The name was changed", submit },
    hinted("Name", name, "Its mail is sent under this name."),
  );
}

/** @param {Account} account */
function setPassword(account) {
  const password = passwordField();
  const submit = () => patch(account, { password: password.input.value });
  return change(
    { title: "Change the password", action: "Save", done: "The password was changed", submit },
    password.element,
    h("p", { class: "hint" }, "This signs the account out of every browser and mail app."),
  );
}

/** @param {Account} account */
function setQuota(account) {
  const quota = sizeField("Quota", account.quota, "no limit");
  const submit = () => patch(account, { quota: quota.value() });
  return change(
    { title: "Set the quota", action: "Save", done: "The quota was changed", submit },
    quota.element,
    h("p", { class: "hint" }, `It holds ${bytes(account.usage)} now.`),
  );
}

/** @param {Account} account */
function suspend(account) {
  const submit = () => patch(account, { suspended: true });
  const title = `Suspend ${account.address}?`;
  return change(
    { title, action: "Suspend", danger: true, done: "The account is suspended", submit },
    h("p", {}, "Nobody can sign in to it, and what it has queued is not sent. Mail still arrives."),
  );
}

/** @param {Account} account */
function resume(account) {
  const submit = () => patch(account, { suspended: false });
  const title = `Resume ${account.address}?`;
  return change(
    { title, action: "Resume", done: "The account is active", submit },
    h("p", {}, "Its password and its tokens work again."),
  );
}

/** @param {Account} account */
function rename({ id, address: old }) {
  const address = addressInput({ value: old });
  const keep = checkbox("Keep the old address as an alias", true);
  const submit = () => {
    const body = { address: address.value.trim(), keep_alias: keep.input.checked };
    return call("POST", path`/accounts/${id}/rename`, { body });
  };
  return change(
    { title: "Rename the account", action: "Rename", done: "The account was renamed", submit },
    hinted("New address", address, "Its mail and its password stay."),
    keep.element,
  );
}

/** @param {Account} account @param {Forward} forward */
function setForward({ id }, forward) {
  const targets = addressesInput(forward.to);
  const keep = checkbox("Keep a copy here", forward.keep_copy || !forward.to.length);
  const submit = () => {
    const body = { to: targets.values(), keep_copy: keep.input.checked };
    const url = path`/accounts/${id}/forward`;
    return body.to.length ? call("PUT", url, { body }) : call("DELETE", url);
  };
  return change(
    { title: "Forward its mail", action: "Save", done: "Forwarding was changed", submit },
    hinted("Forward to", targets.input, "One address to a line. Leave it empty to stop."),
    keep.element,
  );
}

/** @param {Account} account */
function remove({ id, address, usage }) {
  const warning = `All of its mail (${bytes(usage)}) is deleted for good. Undelete cannot help.`;
  return removeForGood(address, warning, async () => {
    await call("DELETE", path`/accounts/${id}`);
    go("accounts");
  });
}
