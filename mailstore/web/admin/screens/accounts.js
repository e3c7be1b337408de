// The list of accounts, and adding one.

/** @import { Account } from "../types.js" */
/** @import { Column } from "../table.js" */

import { blank, button, field } from "../../ui/controls.js";
import { ask } from "../../ui/dialog.js";
import { h } from "../../ui/dom.js";
import { number } from "../../ui/format.js";
import { toast } from "../../ui/toast.js";
import { addressInput, hintedAddress, passwordField, sizeField } from "../inputs.js";
import { allAccounts, noteDomain } from "../inventory.js";
import { addButton, chip, gauge, link, text } from "../parts.js";
import { go, href, place } from "../place.js";
import { call, path } from "../session.js";
import { PAGE, pagedTable, searchableTable } from "../table.js";

export async function accountsScreen() {
  const actions = [addButton("Add account", addAccount)];
  return { title: "Accounts", actions, body: await accountList("accounts") };
}

/** @param {string} screen that each account leads to @returns {Column<Account>[]} */
export function accountColumns(screen) {
  return [
    { name: "Address", cell: ({ id, address }) => link(address, href(screen, id)) },
    { name: "Name", cell: ({ name }) => name && text(name) },
    { name: "Status", look: "brief", cell: marksOf },
    { name: "Usage", look: "measure", cell: gauge },
  ];
}

/** @param {string} screen that each account leads to */
export async function accountList(screen) {
  const { domain } = place.value;
  const accounts = await allAccounts(domain);
  if (accounts?.length === 0) return [blank("person", "There are no accounts yet")];
  const columns = accountColumns(screen);
  const textsOf = (/** @type {Account} */ one) => [one.address, one.name, ...one.aliases];
  if (accounts) return [searchableTable("Accounts", columns, accounts, textsOf)];

  const load = (after = "") => call("GET", "/accounts", { query: { domain, after, limit: PAGE } });
  const first = await load();
  const opener = button("Open one by its address", () => open(screen), { class: "link" });
  const hint = `${number(first.total)} accounts are too many to search at once. `;
  return [h("p", { class: "hint" }, hint, opener), pagedTable("Accounts", columns, first, load)];
}

/** @param {Account} account */
function marksOf({ suspended, has_password, second_factors, administers }) {
  return [
    suspended && chip("Suspended", true),
    !has_password && chip("No password"),
    second_factors.length > 0 && chip("Second factor"),
    administers.length > 0 && chip("Admin"),
  ];
}

/** @param {string} screen */
function open(screen) {
  const address = addressInput();
  const submit = async () => {
    const { id } = await call("GET", path`/accounts/${address.value.trim()}`);
    go(screen, id);
  };
  return ask({ title: "Open an account", action: "Open", submit }, field("Address", address));
}

function addAccount() {
  const address = hintedAddress("Address", place.value.domain);
  const name = h("input", { dir: "auto", autocomplete: "off" });
  const password = passwordField({
    required: false,
    placeholder: "None, to invite someone or to share it",
  });
  const quota = sizeField("Quota", null, "the domain’s default");
  const submit = async () => {
    const body = {
      address: address.value(),
      name: name.value.trim(),
      password: password.input.value || null,
      quota: quota.value() ?? undefined,
    };
    const account = await call("POST", "/accounts", { body });
    noteDomain(account.address.split("@")[1], true); // an account makes its domain
    toast(`Added ${account.address}`);
    go("accounts", account.id);
  };
  const fields = [address.element, field("Name", name), password.element, quota.element];
  return ask({ title: "Add an account", action: "Add", submit }, ...fields);
}
