// How far a sent message has got.

/** @import { Delivery } from "../api/types.js" */

import { h } from "../ui/dom.js";
import { counted, number } from "../ui/format.js";

const LABELS = {
  sent: "Sent",
  pending: "Sending",
  delayed: "Delayed",
  held: "Held",
  cancelled: "Cancelled",
  failed: "Not delivered",
};

/** A word for a line or a row, unless the message has gone out. @param {Delivery} [delivery] */
export function deliveryMark(delivery) {
  if (!delivery || delivery.status === "sent") return null;
  return h("span", { class: classes("delivery-mark", delivery) }, labelOf(delivery));
}

/** The state, with each recipient that is in trouble. @param {Delivery} [delivery] */
export function deliveryReport(delivery) {
  if (!delivery) return null;
  const { recipients, sent, unsent } = delivery;
  const attributes = { class: classes("delivery", delivery), role: "note" };
  if (!isTrouble(delivery)) return h("div", attributes, labelOf(delivery));
  const lines = unsent.map(({ email, status, detail }) =>
    h("li", {}, h("bdi", {}, email), `: ${LABELS[status]}. `, h("bdi", {}, detail)),
  );
  const unnamed = recipients - sent - unsent.length;
  return h(
    "div",
    attributes,
    h("strong", {}, `${labelOf(delivery)}.`),
    sent > 0 && ` It has gone out to ${number(sent)} of ${counted(recipients, "recipient")}.`,
    unsent.some(({ status }) => status === "delayed") && " The server keeps trying.",
    h("ul", {}, ...lines, unnamed > 0 && h("li", {}, `And ${number(unnamed)} more.`)),
  );
}

/** @param {Delivery} delivery */
function labelOf({ status, sent }) {
  return status === "failed" && sent > 0 ? "Partly delivered" : LABELS[status];
}

/** @param {Delivery} delivery */
const isTrouble = ({ status }) => status !== "sent" && status !== "pending";

/** @param {string} name @param {Delivery} delivery */
const classes = (name, delivery) => (isTrouble(delivery) ? `${name} trouble` : name);
