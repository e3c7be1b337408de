// The records that a domain must publish.

/** @import { DnsRecord } from "../types.js" */
/** @import { Column } from "../table.js" */

import { Problem } from "../../api/http.js";
import { h } from "../../ui/dom.js";
import { action, copy, section } from "../parts.js";
import { call, path } from "../session.js";
import { table } from "../table.js";

/** @type {Column<DnsRecord>[]} */
const COLUMNS = [
  { name: "Name", cell: ({ name }) => h("code", {}, name) },
  { name: "Type", look: "brief", cell: ({ type }) => type },
  { name: "Value", cell: ({ value }) => h("code", {}, value) },
  { name: "Actions", look: "actions", cell: copier },
];

/** Its failure is told in its place, and keeps nothing else from being shown. @param {string} name */
export async function dnsSection(name) {
  try {
    const { items } = await call("GET", path`/domains/${name}/dns`);
    return section("DNS records", null, table("DNS records", COLUMNS, items));
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    return section("DNS records", null, h("p", { class: "nothing" }, error.message));
  }
}

/** @param {DnsRecord} record */
function copier({ name, type, value }) {
  return isSecureContext && action("Copy", `the ${type} record of ${name}`, () => copy(value));
}
