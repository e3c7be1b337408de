// The list of domains, and adding one.

/** @import { Domain } from "../types.js" */
/** @import { Column } from "../table.js" */

import { blank, field } from "../../ui/controls.js";
import { ask } from "../../ui/dialog.js";
import { toast } from "../../ui/toast.js";
import { addressInput } from "../inputs.js";
import { allDomains, noteDomain } from "../inventory.js";
import { addButton, bytes, chip, faint, link, outOf } from "../parts.js";
import { go, href, place } from "../place.js";
import { call, me } from "../session.js";
import { searchableTable } from "../table.js";

/** @type {Column<Domain>[]} */
const COLUMNS = [
  { name: "Domain", cell: nameOf },
  figure("Accounts", (domain) => outOf(domain.accounts, domain.max_accounts)),
  figure("Aliases", (domain) => outOf(domain.aliases + domain.groups, domain.max_aliases)),
  figure("Usage", (domain) => bytes(domain.usage)),
];

export async function domainsScreen() {
  const { domain: only } = place.value;
  const every = await allDomains();
  const domains = every.filter(({ name, alias_of }) => !only || (alias_of ?? name) === only);
  const textsOf = (/** @type {Domain} */ one) => [one.name, one.alias_of ?? "", ...one.admins];
  return {
    title: "Domains",
    actions: [me.isOperator && addButton("Add domain", add)],
    body: [
      domains.length
        ? searchableTable("Domains", COLUMNS, domains, textsOf)
        : blank("globe", "There are no domains yet"),
    ],
  };
}

/** @param {Domain} domain */
function nameOf({ name, alias_of, confirmed }) {
  return [
    link(name, href("domains", name)),
    " ",
    alias_of && faint(`is an alias of ${alias_of}`),
    !confirmed && chip("Not confirmed", true),
  ];
}

/** @param {string} name @param {(domain: Domain) => string} of @returns {Column<Domain>} */
function figure(name, of) {
  return { name, look: "figure", cell: (domain) => !domain.alias_of && of(domain) };
}

function add() {
  const name = addressInput({ inputmode: "url", placeholder: "example.com" });
  const submit = async () => {
    const domain = await call("POST", "/domains", { body: { name: name.value.trim() } });
    noteDomain(domain.name, true);
    toast(`Added ${domain.name}`);
    go("domains", domain.name, "");
  };
  return ask({ title: "Add a domain", action: "Add", submit }, field("Name", name));
}
