// One domain: what it holds, its limits, who runs it, and what its DNS must say.

/** @import { Domain } from "../types.js" */

import { button, field } from "../../ui/controls.js";
import { h } from "../../ui/dom.js";
import { counted, number } from "../../ui/format.js";
import { addressInput, hinted, sizeField } from "../inputs.js";
import { noteDomain } from "../inventory.js";
import {
  action,
  bytes,
  change,
  fact,
  facts,
  faint,
  link,
  outOf,
  removeForGood,
  section,
  text,
} from "../parts.js";
import { go, href, place } from "../place.js";
import { call, me, path } from "../session.js";
import { dnsSection } from "./dns.js";
import { signingInSection } from "./signing-in.js";

export async function domainScreen() {
  const { name } = place.value;
  const [domain, dns] = await Promise.all([call("GET", path`/domains/${name}`), dnsSection(name)]);
  const parts = domain.alias_of
    ? [facts(fact("Alias of", link(domain.alias_of, href("domains", domain.alias_of))))]
    : [settingsOf(domain), await signingInSection(domain), limitsOf(domain)];
  return {
    title: domain.name,
    actions: [me.isOperator && button("Remove domain", () => remove(domain))],
    body: [!domain.confirmed && doubtOf(domain), ...parts, dns],
  };
}

/** @param {string} verb @param {string} object @param {() => unknown} open */
const operatorsAction = (verb, object, open) => me.isOperator && action(verb, object, open);

/** @param {Domain} domain */
function doubtOf({ name }) {
  const submit = () => call("POST", "/domains", { body: { name } });
  const confirm = () =>
    change(
      { title: `Host ${name}?`, action: "Confirm", done: `${name} is confirmed`, submit },
      h("p", {}, "Confirm it only if its mail comes to this server."),
    );
  const why = "The upgrade knows this domain only from an alias, so it may not be hosted here. ";
  return h("p", { class: "hint" }, why, operatorsAction("Confirm", name, confirm));
}

/** @param {Domain} domain */
function settingsOf(domain) {
  const { name, default_quota, catch_all, has_catch_all } = domain;
  const mirrors = domain.alias_domains.map((one) => h("li", {}, link(one, href("domains", one))));
  const admins = domain.admins.map((one) =>
    h(
      "li",
      {},
      text(one),
      operatorsAction("Remove", one, () => removeAdmin(name, one)),
    ),
  );
  const list = (/** @type {HTMLElement[]} */ items) =>
    items.length ? h("ul", {}, ...items) : faint("None");
  const uncaught = has_catch_all ? "An account of another domain" : "None";
  return facts(
    fact("Holds", [
      link(counted(domain.accounts, "account"), href("accounts", "", name)),
      ` with ${bytes(domain.usage)} of mail`,
    ]),
    fact(
      "Default quota",
      default_quota === null ? faint("No limit") : bytes(default_quota),
      action("Change", "the default quota", () => setDefaultQuota(domain)),
    ),
    fact(
      "Catch-all",
      catch_all ? text(catch_all) : faint(uncaught),
      action("Change", "the catch-all", () => setCatchAll(domain)),
    ),
    fact(
      "Alias domains",
      list(mirrors),
      operatorsAction("Add", "an alias domain", () => addMirror(name)),
    ),
    fact(
      "Admins",
      list(admins),
      operatorsAction("Add", "an admin", () => addAdmin(name)),
    ),
  );
}

/** @param {Domain} domain */
function limitsOf(domain) {
  const { max_accounts, max_aliases, total_quota, daily_recipients } = domain;
  /** @param {string} name @param {number} used @param {number | null} most @param {typeof bytes} [spell] */
  const limit = (name, used, most, spell) =>
    fact(name, most === null ? faint("No limit") : outOf(used, most, spell));
  return section(
    "Limits",
    operatorsAction("Change", "the limits", () => setLimits(domain)),
    facts(
      limit("Accounts", domain.accounts, max_accounts),
      limit("Aliases and groups", domain.aliases + domain.groups, max_aliases),
      limit("Sum of quotas", domain.allotted_quota, total_quota, bytes),
      fact(
        "Recipients a day",
        daily_recipients === null ? faint("No limit") : number(daily_recipients),
      ),
    ),
  );
}

/** @param {Domain} domain @param {object} body */
const patch = ({ name }, body) => call("PATCH", path`/domains/${name}`, { body });

/** @param {Domain} domain */
function setDefaultQuota(domain) {
  const quota = sizeField("Default quota", domain.default_quota, "no limit");
  const submit = () => patch(domain, { default_quota: quota.value() });
  return change(
    { title: "Change the default quota", action: "Save", done: "The default was changed", submit },
    quota.element,
    h("p", { class: "hint" }, "New accounts get it. The others keep the quota that they have."),
  );
}

/** @param {Domain} domain */
function setCatchAll(domain) {
  const address = addressInput({ value: domain.catch_all, required: false });
  const submit = () => patch(domain, { catch_all: address.value.trim() || null });
  const hint = "It gets the mail for unknown addresses. Leave it empty to refuse that mail.";
  return change(
    { title: "Change the catch-all", action: "Save", done: "The catch-all was changed", submit },
    hinted("Account or group", address, hint),
  );
}

/** @param {Domain} domain */
function setLimits(domain) {
  const count = (/** @type {number | null} */ value) =>
    h("input", { type: "number", min: 0, value, placeholder: "No limit" });
  const read = (/** @type {HTMLInputElement} */ input) =>
    input.value ? input.valueAsNumber : null;
  const accounts = count(domain.max_accounts);
  const aliases = count(domain.max_aliases);
  const recipients = count(domain.daily_recipients);
  const quota = sizeField("Sum of quotas", domain.total_quota, "no limit");
  const submit = () =>
    patch(domain, {
      max_accounts: read(accounts),
      max_aliases: read(aliases),
      total_quota: quota.value(),
      daily_recipients: read(recipients),
    });
  return change(
    { title: "Change the limits", action: "Save", done: "The limits were changed", submit },
    field("Accounts", accounts),
    field("Aliases and groups", aliases),
    quota.element,
    field("Recipients a day", recipients),
  );
}

/** @param {string} alias_of */
function addMirror(alias_of) {
  const name = addressInput({ inputmode: "url" });
  const submit = () => call("POST", "/domains", { body: { name: name.value.trim(), alias_of } });
  return change(
    { title: "Add an alias domain", action: "Add", done: "The alias domain was added", submit },
    hinted("Name", name, `Mail to any address there goes to the same address at ${alias_of}.`),
  );
}

/** @param {string} name */
function addAdmin(name) {
  const address = addressInput();
  const submit = () => call("PUT", path`/domains/${name}/admins/${address.value.trim()}`);
  return change(
    { title: "Add an admin", action: "Add", done: "The admin was added", submit },
    hinted("Account", address, `It can then manage every account of ${name}, passwords included.`),
  );
}

/** @param {string} name @param {string} address */
function removeAdmin(name, address) {
  const submit = () => call("DELETE", path`/domains/${name}/admins/${address}`);
  const title = "Remove this admin?";
  return change(
    { title, action: "Remove", danger: true, done: "The admin was removed", submit },
    h("p", {}, text(address), ` keeps its account, and can no longer manage ${name}.`),
  );
}

/** @param {Domain} domain */
function remove({ name }) {
  const warning = "Mail for it is then refused. It must have no accounts, aliases or groups left.";
  return removeForGood(name, warning, async () => {
    await call("DELETE", path`/domains/${name}`);
    noteDomain(name, false);
    go("domains", "", "");
  });
}
