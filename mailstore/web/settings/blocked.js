// The senders whose mail goes to Spam.

import { getBlocked, setBlocked } from "../api/filters.js";
import { mailbox } from "../mail/account.js";
import { needs } from "../mail/rights.js";
import { button, field } from "../ui/controls.js";
import { ask } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { addressesInput } from "../ui/inputs.js";
import { statusLine } from "../ui/status.js";
import { entry, liveList, section } from "./parts.js";

export async function blockedSection() {
  const status = statusLine();
  /** @param {string} sender */
  const unblock = (sender) =>
    status.run(async () => {
      await setBlocked(sender, false);
      await list.reload();
      add.focus();
      return `${sender} is no longer blocked`;
    });
  const row = (/** @type {string} */ sender) => {
    const attributes = { "aria-label": `Unblock ${sender}`, ...needs("organise") };
    const facts = [sender.startsWith("@") && "Everyone at this domain"];
    return entry(
      sender,
      facts,
      button("Unblock", () => unblock(sender), attributes),
    );
  };
  const list = liveList(async () => (await getBlocked()).map(row));
  const block = () => {
    const { input, addresses } = addressesInput([]);
    input.required = true;
    const blockAll = async () => {
      for (const sender of addresses()) await setBlocked(sender, true);
    };
    const submit = () => blockAll().finally(list.reload);
    return ask(
      { title: "Block a sender", action: "Block", submit },
      field("Address or domain", input),
    );
  };
  const add = button("Block a sender", block, needs("organise"), "plus");
  await list.reload();
  const hint = `What they send to ${mailbox.value.address} goes to Spam. They are not told.`;
  const parts = [h("p", { class: "hint" }, hint), list.element, add, status.element];
  return section("Blocked senders", ...parts);
}
