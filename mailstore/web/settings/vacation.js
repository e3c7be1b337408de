// The vacation reply. The user chooses whole days of their own time zone, and the server keeps moments.

import { getVacation, setVacation } from "../api/filters.js";
import { Problem } from "../api/http.js";
import { tz } from "../api/mailbox.js";
import { lastDay, phaseOf, vacation } from "../away/state.js";
import { mailbox } from "../mail/account.js";
import { may } from "../mail/rights.js";
import { daysOn, dayValue, startOfDay } from "../ui/clock.js";
import { field } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { counted, fullDate } from "../ui/format.js";
import { checkbox } from "../ui/inputs.js";
import { section, settingsForm } from "./parts.js";

const TITLE = "Vacation reply";
const DAY = 86_400;

export async function vacationSection() {
  if (!may("send")) {
    const why = "Only those who may send from this mailbox can set its vacation reply.";
    return section(TITLE, h("p", { class: "hint" }, why));
  }
  const old = await getVacation();
  const on = checkbox("Answer new mail automatically", ["coming", "on"].includes(phaseOf(old)));
  const first = dayInput(old.starts_at, (start) => new Date(start), 0);
  const last = dayInput(old.ends_at, lastDay, 1);
  const subject = h("input", {
    value: old.subject,
    maxlength: 200,
    dir: "auto",
    placeholder: "Auto: (their subject)",
  });
  const text = h("textarea", { rows: 7, maxlength: 50_000, dir: "auto" }, old.text);
  const firstText = text.value;
  const submit = async () => {
    const wanted = {
      ...old,
      enabled: on.input.checked,
      starts_at: first.moment(),
      ends_at: last.moment(),
      subject: subject.value.trim() || null,
      ...(text.value === firstText ? {} : { text: text.value.trim() || null, html: null }),
    };
    if (first.input.value > last.input.value && last.input.value)
      throw new Problem("invalid_request", "The last day is before the first.");
    if (phaseOf(wanted) === "over")
      throw new Problem("invalid_request", "The last day has passed. Choose a later one, or none.");
    vacation.set(await setVacation(wanted));
    if (phaseOf(wanted) === "coming")
      return `Saved. It begins ${fullDate(wanted.starts_at ?? "")}.`;
    return `Saved. The reply is ${wanted.enabled ? "on" : "off"}.`;
  };
  const often = old.interval >= DAY && ` once in ${counted(old.interval / DAY, "day")}`;
  const hint =
    `People who write to ${mailbox.value.address} get this reply${often || ""}. ` +
    "Mailing lists, spam and automatic mail get none.";
  const days = [field("First day", first.input), field("Last day", last.input)];
  const zone = `Leave a day empty to begin now, or to go on until you end it. Days are in ${tz.replaceAll("_", " ")} time.`;
  const formatted = "A mail app has set a formatted reply. Changing the message here replaces it.";
  return section(
    TITLE,
    h("p", { class: "hint" }, hint),
    settingsForm(
      "Save vacation reply",
      submit,
      on.element,
      h("div", { class: "pair" }, ...days),
      h("small", {}, zone),
      field("Subject", subject),
      field("Message", text),
      old.html && h("small", {}, formatted),
    ),
  );
}

/**
 * A moment that a program has set keeps its time of day, unless the user changes the day.
 * @param {string | null} old
 * @param {(moment: string) => Date} dayOf
 * @param {number} days from the start of the chosen day to the moment
 */
function dayInput(old, dayOf, days) {
  const shown = old ? dayValue(dayOf(old)) : "";
  const input = h("input", { type: "date", value: shown, min: "1971-01-01", max: "9997-12-31" });
  const moment = () => {
    if (input.value === shown) return old;
    return input.value ? daysOn(startOfDay(input.value), days).toISOString() : null;
  };
  return { input, moment };
}
