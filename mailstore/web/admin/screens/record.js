// What admins did.

/** @import { Entry } from "../types.js" */
/** @import { Column } from "../table.js" */

import { blank, button } from "../../ui/controls.js";
import { h } from "../../ui/dom.js";
import { moment, text } from "../parts.js";
import { place, refresh } from "../place.js";
import { call } from "../session.js";
import { PAGE, pagedTable } from "../table.js";

/** Any other action is shown by its name. @type {Record<string, string>} */
const WORDS = {
  "account.add": "Added an account",
  "account.change": "Changed an account",
  "account.forward": "Changed forwarding",
  "account.import": "Imported an account",
  "account.recover": "Recovered an account",
  "account.remove": "Removed an account",
  "account.rename": "Renamed an account",
  "admin.add": "Added an admin",
  "admin.remove": "Removed an admin",
  "alias.add": "Added an alias",
  "alias.remove": "Removed an alias",
  "domain.add": "Added a domain",
  "domain.change": "Changed a domain",
  "domain.remove": "Removed a domain",
  "factors.reset": "Reset a second factor",
  "group.remove": "Removed a group",
  "group.set": "Set a group’s members",
  "link.add": "Made a link to choose a password",
  "link.cancel": "Cancelled a link",
  "link.use": "Chose a password by a link",
  "mail.erase": "Erased mail",
  "mail.export": "Exported mail",
  "mail.import": "Imported mail",
  "mail.restore": "Restored mail",
  "mail.undelete": "Brought mail back",
  "outbox.cancel": "Cancelled a message",
  "outbox.release": "Released a message",
  "outbox.retry": "Retried a message",
  "share.remove": "Removed a delegate",
  "share.set": "Shared a mailbox",
  "sso.remove": "Turned off single sign-on",
  "sso.set": "Set up single sign-on",
  "store.restore": "Restored the store",
  "token.add": "Made a token",
  "token.revoke": "Revoked access",
};

/** @type {Column<Entry>[]} */
const COLUMNS = [
  { name: "What", cell: ({ action }) => WORDS[action] ?? action },
  { name: "Target", cell: ({ target, detail }) => [text(target), h("small", {}, text(detail))] },
  { name: "Who", cell: ({ actor, client }) => [text(actor), h("small", {}, text(client))] },
  { name: "When", look: "brief", cell: ({ at }) => moment(at) },
];

export async function recordScreen() {
  const { domain } = place.value;
  const load = (before = "") => call("GET", "/audit", { query: { domain, before, limit: PAGE } });
  const first = await load();
  const hint = h("p", { class: "hint" }, "What admins did, newest first. It is kept for a year.");
  return {
    title: "Record",
    actions: [button("Refresh", refresh, {}, "restore")],
    body: first.items.length
      ? [hint, pagedTable("Record", COLUMNS, first, load)]
      : [blank("history", "Nothing is on record")],
  };
}
