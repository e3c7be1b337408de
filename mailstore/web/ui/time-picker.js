// Asking for a time in the future: to snooze mail, or to send it later.

import { clockValue, daysOn, dayValue, futureTime } from "./clock.js";
import { field, form, submitButton } from "./controls.js";
import { openDialog } from "./dialog.js";
import { h } from "./dom.js";

const [MORNING, AFTERNOON, EVENING] = [8, 13, 18];
const [MONDAY, SATURDAY] = [1, 6];

const brief = new Intl.DateTimeFormat(undefined, {
  weekday: "short",
  hour: "numeric",
  minute: "2-digit",
});

/**
 * @param {{title: string, action: string, current?: Date}} options `current` is a time to change
 * @returns {Promise<Date | null>} null if it was cancelled
 */
export function pickTime({ title, action, current }) {
  return new Promise((resolve) => {
    const now = new Date();
    const first = current ?? daysOn(now, 1, MORNING);
    const day = h("input", { type: "date", required: true, value: dayValue(first) });
    const clock = h("input", { type: "time", required: true, value: clockValue(first) });
    const submit = () => {
      resolve(futureTime(day.value, clock.value));
      dialog.close();
    };
    const any = form(
      submit,
      h("div", { class: "pair" }, field("Date", day), field("Time", clock)),
      h("footer", {}, submitButton(action)),
    );
    // A preset goes through the form, since its time may pass while the dialog is open.
    const choices = presets(now).map(([label, time]) => {
      const onclick = () => {
        day.value = dayValue(time);
        clock.value = clockValue(time);
        any.requestSubmit();
      };
      const when = h("span", { class: "faint" }, brief.format(time));
      return h("button", { type: "button", onclick }, label, when);
    });
    const onkeydown = (/** @type {KeyboardEvent} */ event) => {
      const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (!step) return;
      event.preventDefault();
      const index = choices.indexOf(/** @type {HTMLButtonElement} */ (event.target));
      choices.at((index + step) % choices.length)?.focus();
    };
    const quick = h("div", { class: "presets", onkeydown }, ...choices);
    const dialog = openDialog(title, "small time-picker", quick, any);
    dialog.addEventListener("close", () => resolve(null));
    choices[0]?.focus();
  });
}

/** @param {Date} now @returns {[string, Date][]} */
function presets(now) {
  const daysTo = (/** @type {number} */ weekday) => (weekday - now.getDay() + 7) % 7 || 7;
  /** @type {[string, Date, boolean][]} */
  const all = [
    ["This morning", daysOn(now, 0, MORNING), now.getHours() < MORNING - 1],
    ["This evening", daysOn(now, 0, EVENING), now.getHours() < EVENING - 1],
    ["Tomorrow morning", daysOn(now, 1, MORNING), true],
    ["Tomorrow afternoon", daysOn(now, 1, AFTERNOON), true],
    ["This weekend", daysOn(now, daysTo(SATURDAY), MORNING), now.getDay() > 0 && now.getDay() < 5],
    ["Monday morning", daysOn(now, daysTo(MONDAY), MORNING), daysTo(MONDAY) > 1],
  ];
  return all.filter(([, , isOffered]) => isOffered).map(([label, time]) => [label, time]);
}
