// Who else can open the user's mailbox.

/** @import { Share } from "../api/sharing.js" */

import { getShares, share, unshare } from "../api/sharing.js";
import { account } from "../mail/account.js";
import { button, field } from "../ui/controls.js";
import { ask } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { RIGHTS, rightsField } from "../ui/rights.js";
import { entry, liveList, removal, section } from "./parts.js";

export async function sharingSection() {
  /** @type {ReturnType<typeof liveList>} */
  const list = liveList(async () => (await getShares()).map((one) => delegate(one, list.reload)));
  await list.reload();
  const hint =
    `Let other people of your domain into ${account.value.address}. They sign in as themselves, ` +
    "and cannot change your password, rules or forwarding.";
  return section(
    "Share your mailbox",
    h("p", { class: "hint" }, hint),
    list.element,
    button("Add someone", () => add(list.reload), {}, "plus"),
  );
}

/** @param {Share} one @param {() => Promise<void>} reload */
function delegate({ id, address, name, rights }, reload) {
  const change = () => {
    const chosen = rightsField(rights);
    const submit = () => share(id, chosen.value()).then(reload);
    return ask({ title: `Rights of ${address}`, action: "Save", submit }, chosen.element);
  };
  return entry(
    name || address,
    [name && address, RIGHTS[rights].label],
    button("Change", change),
    removal({
      verb: "Remove",
      title: address,
      text: "They lose your mailbox within seconds, also where they have it open.",
      submit: () => unshare(id).then(reload),
    }),
  );
}

/** @param {() => Promise<void>} reload */
function add(reload) {
  const address = h("input", {
    required: true,
    inputmode: "email",
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: "false",
  });
  const rights = rightsField("read");
  const submit = () => share(completed(address.value.trim()), rights.value()).then(reload);
  return ask(
    { title: "Share your mailbox", action: "Share", submit },
    field("Address", address),
    rights.element,
  );
}

/** An owner shares only within its domain, so that part may be left out. @param {string} typed */
function completed(typed) {
  return typed.includes("@") ? typed : `${typed}@${account.value.address.split("@").at(-1)}`;
}
