// Further addresses of accounts.

/** @import { Alias } from "../types.js" */
/** @import { Column } from "../table.js" */

import { blank, field } from "../../ui/controls.js";
import { h } from "../../ui/dom.js";
import { addressInput, hintedAddress } from "../inputs.js";
import { allDomains, domainNames } from "../inventory.js";
import { action, addButton, change, chip, faint, link, text } from "../parts.js";
import { href, place } from "../place.js";
import { call, path } from "../session.js";
import { searchableTable } from "../table.js";

/** @type {Column<Alias>[]} */
const COLUMNS = [
  {
    name: "Alias",
    cell: ({ alias }) => [text(alias), " ", isCatchAll(alias) && chip("Catch-all")],
  },
  { name: "Goes to", cell: ({ account }) => (account ? text(account) : faint("Another domain")) },
  { name: "Actions", look: "actions", cell: actionOf },
];

export async function aliasesScreen() {
  const { domain } = place.value;
  if (!domain && !domainNames.value.length) await allDomains();
  const names = domain ? [domain] : domainNames.value;
  const pages = await Promise.all(names.map((name) => call("GET", path`/domains/${name}/aliases`)));
  /** @type {Alias[]} */
  const aliases = pages.flatMap((page) => page.items);
  const textsOf = (/** @type {Alias} */ { alias, account }) => [alias, account ?? ""];
  const why = h("p", {}, "An alias is one more address of an account.");
  return {
    title: "Aliases",
    actions: [addButton("Add alias", () => addAlias(""))],
    body: [
      aliases.length
        ? searchableTable("Aliases", COLUMNS, aliases, textsOf)
        : blank("forward", "There are no aliases yet", why),
    ],
  };
}

/** @param {string} alias */
const isCatchAll = (alias) => alias.startsWith("@");

/** @param {Alias} alias */
function actionOf({ alias, account }) {
  if (isCatchAll(alias)) return link("Open the domain", href("domains", alias.slice(1)));
  return account && action("Remove", alias, () => removeAlias(account, alias));
}

/** @param {string} known the account's address, or "" to ask for it */
export function addAlias(known) {
  const alias = hintedAddress("Alias", known.split("@")[1] ?? place.value.domain);
  const account = addressInput({ value: known });
  const submit = () =>
    call("POST", path`/accounts/${account.value.trim()}/aliases`, {
      body: { alias: alias.value() },
    });
  return change(
    { title: "Add an alias", action: "Add", done: "The alias was added", submit },
    alias.element,
    !known && field("Account", account),
  );
}

/** @param {string} account its id or address @param {string} alias */
export function removeAlias(account, alias) {
  const submit = () => call("DELETE", path`/accounts/${account}/aliases/${alias}`);
  return change(
    { title: `Remove ${alias}?`, action: "Remove", danger: true, done: `Removed ${alias}`, submit },
    h("p", {}, "New mail to it no longer reaches the account. The mail that has come stays."),
  );
}
