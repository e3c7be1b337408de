// The event in a message, as a card from which an invitation can be answered.

/** @import { Answer, Attendance, Attendee, Invitation } from "../api/reading.js" */
/** @import { Child } from "../ui/dom.js" */

import { changes } from "../api/connection.js";
import { Problem } from "../api/http.js";
import { answerInvitation, getAttendance } from "../api/reading.js";
import { needs } from "../mail/rights.js";
import { coalesced } from "../pacing.js";
import { button } from "../ui/controls.js";
import { fill, h, refill } from "../ui/dom.js";
import { counted, nameOf, spelled } from "../ui/format.js";
import { monthAndDay, period, repetition } from "./event-times.js";
import { textBody } from "./text.js";

/** @type {[Answer, string][]} */
const CHOICES = [
  ["ACCEPTED", "Accept"],
  ["TENTATIVE", "Maybe"],
  ["DECLINED", "Decline"],
];
/** @type {Record<string, string>} */
const SAID = {
  ACCEPTED: "accepted",
  TENTATIVE: "said maybe",
  DECLINED: "declined",
  DELEGATED: "passed it on",
};

/** @param {Invitation} event @param {string} [id] of its message, if it is to be answered here */
export function invitationCard(event, id) {
  const { method, summary, location, organizer } = event;
  const start = event.start ?? event.recurrence_id;
  const isCancelled = method === "CANCEL" || event.status === "CANCELLED";
  /** @type {Record<string, Child>} */
  const facts = {
    When: start && period(event, start),
    Repeats: repetition(event),
    Where: location && textBody(location),
    Organiser: organizer && h("bdi", {}, spelled(organizer)),
    Guests: method !== "REPLY" && guests(event.attendees),
  };
  const rows = Object.entries(facts).flatMap(([name, value]) =>
    value ? [h("dt", {}, name), h("dd", {}, value)] : [],
  );
  const title = h(
    "div",
    { class: "grow" },
    h("p", { class: "kind" }, isCancelled ? "Cancelled" : kindOf(event)),
    h("strong", { dir: "auto" }, summary ?? "Untitled event"),
  );
  return h(
    "div",
    { class: `invitation ${isCancelled ? "cancelled" : ""}`, role: "group", "aria-label": "Event" },
    h("div", { class: "title" }, start && leaf(event, start), title),
    h("dl", {}, ...rows),
    method === "REQUEST" && !isCancelled && id && answers(id),
  );
}

/** @param {Invitation} event */
function kindOf({ method, sequence, attendees: [guest] }) {
  if (method === "REQUEST") return sequence > 0 ? "Updated invitation" : "Invitation";
  if (method === "REPLY" && guest) return `${nameOf(guest)} ${SAID[guest.status] ?? "replied"}`;
  return method === "COUNTER" ? "Proposed change" : "Event";
}

/** @param {Invitation} event @param {string} start */
function leaf(event, start) {
  const { month, day } = monthAndDay(event, start);
  return h("span", { class: "leaf", "aria-hidden": true }, h("span", {}, month), day);
}

/** @param {Attendee[]} attendees */
function guests(attendees) {
  if (!attendees.length) return null;
  const lines = attendees.map((guest) => {
    const facts = [guest.role === "OPT-PARTICIPANT" && "optional", SAID[guest.status]];
    const said = h("small", {}, facts.filter(Boolean).join(", "));
    return h("li", {}, h("bdi", {}, spelled(guest)), " ", said);
  });
  const label = h("summary", {}, counted(attendees.length, "guest"));
  return h("details", {}, label, h("ul", {}, ...lines));
}

/** The three buttons, and what has been answered. @param {string} id */
function answers(id) {
  const buttons = h("div", { ...needs("send"), role: "group", "aria-label": "Your answer" });
  const status = h("p", { role: "status" });
  const element = h("div", { class: "answers" }, buttons, status);

  /** @param {Attendance} attendance */
  const show = (attendance) => {
    const choices = CHOICES.map(([answer, label]) =>
      button(label, () => give(answer), { "aria-pressed": answer === attendance.answer }),
    );
    element.hidden = !attendance.attendee;
    refill(buttons, ...(attendance.outdated ? [] : choices));
    const words = described(attendance);
    if (status.textContent !== words) fill(status, words);
  };
  /** @param {unknown} error */
  const refuse = (error) => {
    if (!(error instanceof Problem)) throw error;
    fill(status, h("span", { class: "refusal" }, error.message));
  };
  /** Counts the answers, so that what was read before one cannot replace it. */
  let given = 0;
  /** @param {Answer} answer */
  const give = async (answer) => {
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    await answerInvitation(id, answer).then(show, refuse);
    given++;
    element.ariaBusy = null;
  };
  const load = coalesced(async () => {
    const before = given;
    const attendance = await getAttendance(id).catch((error) => {
      if (status.hasChildNodes() && error instanceof Problem) return;
      refuse(error);
      fill(buttons, button("Try again", load));
    });
    if (attendance && before === given) show(attendance);
  });
  // Another tab or a delegate may answer, and the organiser may write again.
  const stop = changes.listen(() => (element.isConnected ? load() : stop()));
  load();
  return element;
}

/** @param {Attendance} attendance */
function described({ attendee, answer, earlier_answer, outdated, cancelled }) {
  if (cancelled) return "This event has been cancelled since.";
  if (outdated) return "This invitation is out of date. There is a later one.";
  if (answer) return `You ${SAID[answer]}, as ${attendee}.`;
  if (earlier_answer) return `You ${SAID[earlier_answer]} before it was changed.`;
  return "You have not answered yet.";
}
