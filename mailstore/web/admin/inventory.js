// Whole lists of accounts and domains, which are searched and sorted here.
//
// They cost the server two reads for each account. So one is kept for a minute, unless this page
// changes something.

/** @import { Account, Domain } from "./types.js" */

import { Signal } from "../signal.js";
import { call, writes } from "./session.js";

const KEPT = 60_000;
const PAGE = 500;
const MOST_ACCOUNTS = 10_000;

/** @type {Map<string, Promise<any>>} */
const kept = new Map();
writes.listen(() => kept.clear());

/** Those that can have addresses, as they were last read. */
export const domainNames = new Signal(/** @type {string[]} */ ([]));

/** @param {string} domain @returns {Promise<Account[] | null>} null if there are too many */
export function allAccounts(domain) {
  return remembered(`accounts ${domain}`, () => walk("/accounts", { domain }, MOST_ACCOUNTS));
}

/** @returns {Promise<Domain[]>} */
export function allDomains() {
  return remembered("domains", async () => {
    /** @type {Domain[]} */
    const domains = (await walk("/domains", {}, Infinity)) ?? [];
    domainNames.set(domains.filter((domain) => !domain.alias_of).map(({ name }) => name));
    return domains;
  });
}

/** After a domain was added or removed. @param {string} name @param {boolean} exists */
export function noteDomain(name, exists) {
  const others = domainNames.value.filter((one) => one !== name);
  domainNames.set(exists ? [...others, name].sort() : others);
}

/** @template T @param {string} key @param {() => Promise<T>} read @returns {Promise<T>} */
function remembered(key, read) {
  const known = kept.get(key);
  if (known) return known;
  const reading = read();
  const forget = () => kept.get(key) === reading && kept.delete(key);
  kept.set(key, reading);
  reading.then(() => setTimeout(forget, KEPT), forget);
  return reading;
}

/** @param {string} path @param {Record<string, string>} query @param {number} most */
async function walk(path, query, most) {
  const items = [];
  for (let after = ""; after !== null; ) {
    const page = await call("GET", path, { query: { ...query, after, limit: PAGE } });
    if (page.total > most) return null;
    items.push(...page.items);
    after = page.next;
  }
  return items;
}
