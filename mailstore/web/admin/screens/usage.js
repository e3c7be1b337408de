// How much mail there is, and whose.

/** @import { Account, Domain } from "../types.js" */
/** @import { Column } from "../table.js" */

import { h } from "../../ui/dom.js";
import { number } from "../../ui/format.js";
import { allAccounts, allDomains } from "../inventory.js";
import { bytes, faint, isNearlyFull, link, outOf, section } from "../parts.js";
import { href, place } from "../place.js";
import { longTable, table } from "../table.js";
import { accountColumns } from "./accounts.js";

const LARGEST = 10;

/** @type {Column<Domain>[]} */
const COLUMNS = [
  { name: "Domain", cell: ({ name }) => link(name, href("usage", "", name)) },
  { name: "Accounts", look: "figure", cell: (one) => outOf(one.accounts, one.max_accounts) },
  {
    name: "Quotas",
    look: "figure",
    cell: ({ allotted_quota, total_quota }) =>
      allotted_quota || total_quota ? outOf(allotted_quota, total_quota, bytes) : faint("None"),
  },
  { name: "Usage", look: "figure", cell: ({ usage }) => bytes(usage) },
];

export async function usageScreen() {
  const { domain: only } = place.value;
  const [every, accounts] = await Promise.all([allDomains(), allAccounts(only)]);
  const domains = byUsage(every.filter((one) => !one.alias_of && (!only || one.name === only)));
  const sum = (/** @type {"accounts" | "usage"} */ key) =>
    domains.reduce((total, domain) => total + domain[key], 0);
  const full = byUsage(accounts?.filter(isNearlyFull) ?? []);
  const totals = h(
    "dl",
    { class: "totals" },
    total("Mail", bytes(sum("usage"))),
    total("Accounts", number(sum("accounts"))),
    total("Domains", number(domains.length)),
    accounts && total("Nearly full", number(full.length)),
  );
  const columns = accountColumns("accounts");
  const largest = byUsage(accounts ?? []).slice(0, LARGEST);
  return {
    title: "Usage",
    body: [
      totals,
      full.length > 0 &&
        section("At 90% of the quota or more", null, longTable("Nearly full", columns, full)),
      largest.length > 0 &&
        section("The largest accounts", null, table("The largest accounts", columns, largest)),
      domains.length > 1 && section("By domain", null, longTable("By domain", COLUMNS, domains)),
    ],
  };
}

/** @template {Account | Domain} T @param {T[]} items */
const byUsage = (items) => items.toSorted((a, b) => b.usage - a.usage);

/** @param {string} name @param {string} figure */
const total = (name, figure) => h("div", {}, h("dt", {}, name), h("dd", {}, figure));
