// Addresses whose mail goes to several members.

/** @import { Group } from "../types.js" */
/** @import { Column } from "../table.js" */

import { isProblem, Problem } from "../../api/http.js";
import { blank } from "../../ui/controls.js";
import { h } from "../../ui/dom.js";
import { addressesInput, hinted, hintedAddress } from "../inputs.js";
import { action, addButton, change, someOf, text } from "../parts.js";
import { place } from "../place.js";
import { call, path } from "../session.js";
import { searchableTable } from "../table.js";

const HINT = "One address to a line, here or elsewhere.";

/** @type {Column<Group>[]} */
const COLUMNS = [
  { name: "Group", cell: ({ address }) => text(address) },
  { name: "Members", cell: ({ members }) => someOf(members) },
  {
    name: "Actions",
    look: "actions",
    cell: ({ address }) => [
      action("Edit", address, () => edit(address)),
      action("Remove", address, () => remove(address)),
    ],
  },
];

export async function groupsScreen() {
  /** @type {{items: Group[]}} */
  const { items } = await call("GET", "/groups", { query: { domain: place.value.domain } });
  const textsOf = (/** @type {Group} */ { address, members }) => [address, ...members];
  const why = h("p", {}, "A group passes its mail on to several people, as info@ might.");
  return {
    title: "Groups",
    actions: [addButton("Add group", add)],
    body: [
      items.length
        ? searchableTable("Groups", COLUMNS, items, textsOf)
        : blank("conversations", "There are no groups yet", why),
    ],
  };
}

/** @param {string} address @param {string[]} members */
const put = (address, members) => call("PUT", path`/groups/${address}`, { body: { members } });

function add() {
  const address = hintedAddress("Address", place.value.domain);
  const members = addressesInput([], { required: true });
  const submit = async () => {
    await refuseExisting(address.value());
    await put(address.value(), members.values());
  };
  return change(
    { title: "Add a group", action: "Add", done: "The group was added", submit },
    address.element,
    hinted("Members", members.input, HINT),
  );
}

/** The route would replace its members. @param {string} address */
async function refuseExisting(address) {
  try {
    await call("GET", path`/groups/${address}`);
  } catch (error) {
    if (isProblem(error, "not_found")) return;
    throw error;
  }
  throw new Problem("conflict", `${address} is a group already. Edit it in the list.`);
}

/** It is read afresh, lest a member that someone has just added be lost. @param {string} address */
async function edit(address) {
  /** @type {Group} */
  const group = await call("GET", path`/groups/${address}`);
  const members = addressesInput(group.members, { required: true, rows: 8 });
  const submit = () => put(address, members.values());
  return change(
    { title: address, action: "Save", done: "The members were changed", submit },
    hinted("Members", members.input, HINT),
  );
}

/** @param {string} address */
function remove(address) {
  const submit = () => call("DELETE", path`/groups/${address}`);
  const title = `Remove ${address}?`;
  return change(
    { title, action: "Remove", danger: true, done: `Removed ${address}`, submit },
    h("p", {}, "New mail to it no longer reaches its members."),
  );
}
