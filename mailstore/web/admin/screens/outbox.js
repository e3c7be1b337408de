// The mail that waits to go out.

/** @import { Queued } from "../types.js" */
/** @import { Column } from "../table.js" */

import { blank, button } from "../../ui/controls.js";
import { h } from "../../ui/dom.js";
import { counted } from "../../ui/format.js";
import { toast } from "../../ui/toast.js";
import { action, bytes, change, chip, moment, someOf, text } from "../parts.js";
import { place, refresh } from "../place.js";
import { call, path } from "../session.js";
import { PAGE, pagedTable } from "../table.js";

const REASONS = 3; // the most that are shown for a message

/** @type {Column<Queued>[]} */
const COLUMNS = [
  { name: "From", cell: senderOf },
  { name: "Waiting for", cell: recipientsOf },
  { name: "Queued", look: "brief", cell: ({ queued_at }) => moment(queued_at) },
  { name: "Actions", look: "actions", cell: actionsOf },
];

export async function outboxScreen() {
  const { domain } = place.value;
  const load = (after = "") => call("GET", "/outbox", { query: { domain, after, limit: PAGE } });
  const first = await load();
  const tally = h("p", { class: "hint" }, `${counted(first.total, "message")}, oldest first.`);
  return {
    title: "Outgoing queue",
    actions: [button("Refresh", refresh, {}, "restore")],
    body: first.items.length
      ? [tally, pagedTable("Outgoing queue", COLUMNS, first, load)]
      : [blank("sent", "No mail waits to go out")],
  };
}

/** @param {Queued} message */
function senderOf({ account, size, is_forward }) {
  return [text(account), h("small", {}, is_forward && "Forwarded, ", bytes(size))];
}

/** @param {Queued} message */
function recipientsOf({ recipients, status }) {
  const reasons = new Set(recipients.map(({ detail }) => detail ?? "It is about to be tried."));
  return [
    status === "held" && chip("Held", true),
    someOf(recipients.map(({ email }) => email)),
    ...[...reasons].slice(0, REASONS).map((reason) => h("small", {}, text(reason))),
  ];
}

/** @param {Queued} message */
function actionsOf({ id, account, account_id, status, recipients, message_id, is_forward }) {
  const post = (/** @type {string} */ verb) =>
    call("POST", path`/accounts/${account_id}/outbox/${id}/${verb}`);
  const retry = async () => {
    await post("retry").finally(refresh);
    toast("It is being tried again");
  };
  const release = () =>
    change(
      { title: "Send it?", action: "Send", done: "Released", submit: () => post("release") },
      h("p", {}, "It is held after a restore, and may have gone out before that."),
      h("p", {}, "Look in the relay’s log for ", h("code", {}, message_id), "."),
    );
  const cancel = () =>
    change(
      {
        title: "Cancel this message?",
        action: "Never send it",
        danger: true,
        done: "The message was cancelled",
        submit: () => post("cancel"),
      },
      h("p", {}, `It will not go to the ${counted(recipients.length, "recipient")} still waiting.`),
      is_forward
        ? h("p", {}, "It is dealt with like any forward that has failed.")
        : h("p", {}, text(account), " is told, and keeps the copy in Sent."),
    );
  const what = `the message to ${recipients[0]?.email}`;
  const first = status === "held" ? action("Release", what, release) : action("Retry", what, retry);
  return [first, action("Cancel", what, cancel)];
}
