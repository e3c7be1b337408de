// Who else can open an account's mailbox.

/** @import { Share } from "../../api/sharing.js" */
/** @import { Column } from "../table.js" */
/** @import { Account } from "../types.js" */

import { h } from "../../ui/dom.js";
import { RIGHTS, rightsField } from "../../ui/rights.js";
import { hintedAddress } from "../inputs.js";
import { action, change, section, text } from "../parts.js";
import { call, path } from "../session.js";
import { table } from "../table.js";

/** @param {Account} owner */
export async function sharesSection(owner) {
  /** @type {{shares: Share[]}} */
  const { shares } = await call("GET", path`/accounts/${owner.id}/shares`);
  /** @type {Column<Share>[]} */
  const columns = [
    { name: "Delegate", cell: ({ address, name }) => [text(address), h("small", {}, text(name))] },
    { name: "May", cell: ({ rights }) => RIGHTS[rights].label },
    {
      name: "Actions",
      look: "actions",
      cell: (one) => [
        action("Change", `the rights of ${one.address}`, () => setRights(owner, one)),
        action("Remove", `the delegate ${one.address}`, () => remove(owner, one)),
      ],
    },
  ];
  return section(
    "Shared with",
    action("Add", "a delegate", () => add(owner)),
    shares.length
      ? table("Shared with", columns, shares)
      : h("p", { class: "nothing" }, "No other account can open this mailbox."),
  );
}

/** @param {Account} owner @param {string} delegate @param {string} rights */
const put = ({ id }, delegate, rights) =>
  call("PUT", path`/accounts/${id}/shares/${delegate}`, { body: { rights } });

/** @param {Account} owner */
function add(owner) {
  const address = hintedAddress("Account", owner.address.split("@").at(-1) ?? "");
  const rights = rightsField("read");
  const submit = () => put(owner, address.value(), rights.value());
  return change(
    { title: "Share the mailbox", action: "Share", done: "The mailbox is shared", submit },
    address.element,
    rights.element,
  );
}

/** @param {Account} owner @param {Share} share */
function setRights(owner, share) {
  const rights = rightsField(share.rights);
  const submit = () => put(owner, share.id, rights.value());
  const title = `Rights of ${share.address}`;
  return change({ title, action: "Save", done: "The rights were changed", submit }, rights.element);
}

/** @param {Account} owner @param {Share} share */
function remove(owner, { id, address }) {
  const submit = () => call("DELETE", path`/accounts/${owner.id}/shares/${id}`);
  const title = "Remove this delegate?";
  return change(
    { title, action: "Remove", danger: true, done: "The delegate was removed", submit },
    h("p", {}, text(address), " loses the mailbox within seconds, also where it is open."),
  );
}
