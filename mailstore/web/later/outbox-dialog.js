/** @import { Outgoing } from "../api/later.js" */

import { noteChange } from "../api/connection.js";
import { retrySend, withdrawSend } from "../api/later.js";
import { go, startOf } from "../mail/place.js";
import { needs } from "../mail/rights.js";
import { deliveryReport } from "../reader/delivery.js";
import { blank, button } from "../ui/controls.js";
import { openDialog } from "../ui/dialog.js";
import { h, refill } from "../ui/dom.js";
import { fullDate, nameOf, subjectOf } from "../ui/format.js";
import { statusLine } from "../ui/status.js";
import { dismissedSends, loadOutbox, outbox } from "./outbox.js";

/** As many as the server lists. */
const MOST_DISMISSED = 500;

export function showOutbox() {
  const status = statusLine();
  const content = h("div", { class: "entries" });
  const dialog = openDialog("Outbox", "medium mail-dialog", content, status.element);

  /** @param {Outgoing} outgoing */
  const entry = ({ task, message }) => {
    const { id, folder, to, received_at, delivery } = message;
    /** @param {string} label @param {() => unknown} work @param {string} said */
    const command = (label, work, said, attributes = {}) => {
      const run = async () => {
        await work();
        await loadOutbox();
        noteChange();
        if (!dialog.contains(document.activeElement)) dialog.querySelector("button")?.focus();
        return said;
      };
      return button(label, () => status.run(run), { "data-key": label + task, ...attributes });
    };
    const open = () => {
      dialog.close();
      go({ ...startOf(folder), message: id });
    };
    const dismiss = () =>
      dismissedSends.set([...dismissedSends.value, task].slice(-MOST_DISMISSED));
    const any = (/** @type {string[]} */ ...states) =>
      delivery?.unsent.some(({ status }) => states.includes(status));
    const waits = any("pending", "delayed", "held");
    const send = needs("send");
    const facts = `To ${to.map(nameOf).join(", ") || "hidden recipients"} · ${fullDate(received_at)}`;
    return h(
      "li",
      { class: "outgoing" },
      h("span", {}, h("bdi", {}, subjectOf(message)), h("small", {}, facts)),
      deliveryReport(delivery),
      h(
        "div",
        { class: "commands" },
        button("Open", open, { "data-key": `open ${task}` }),
        any("delayed") && command("Try now", () => retrySend(task), "Trying again", send),
        waits &&
          !delivery?.sent &&
          command("Cancel sending", () => withdrawSend(task), "It is back in Drafts", send),
        !waits && command("Dismiss", dismiss, "Dismissed. The message is still in Sent."),
      ),
    );
  };
  const stop = outbox.watch((all) =>
    refill(
      content,
      all.length ? h("ul", {}, ...all.map(entry)) : blank("sent", "Nothing is waiting to go out"),
    ),
  );
  dialog.addEventListener("close", stop);
}
