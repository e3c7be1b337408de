// Mail that waits for a time: scheduled, or snoozed.

/** @import { Rights } from "../api/sharing.js" */
/** @import { Summary } from "../api/types.js" */

import { noteChange } from "../api/connection.js";
import { cancelSnooze, reschedule, sendNow } from "../api/later.js";
import { cancelScheduled } from "../api/writing.js";
import { editDraft } from "../compose/composer.js";
import { snooze, wakeNow } from "../later/snooze.js";
import { closeReader } from "../list/navigation.js";
import { messageRow } from "../mail/listing.js";
import { needs } from "../mail/rights.js";
import { rowTarget } from "../mail/targets.js";
import { button } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { fullDate, shortDate } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { pickTime } from "../ui/time-picker.js";
import { toast } from "../ui/toast.js";

/** A few words for a line or a row. @param {Pick<Summary, "send_at" | "snoozed_until" | "woke_at">} mail */
export function timerMark({ send_at, snoozed_until, woke_at }) {
  const at = send_at ?? snoozed_until;
  if (!at) return woke_at ? h("span", { class: "delivery-mark" }, "Was snoozed") : null;
  const label = send_at ? "Scheduled for " : "Snoozed until ";
  return h(
    "span",
    { class: "delivery-mark timer-mark", title: label + fullDate(at) },
    icon(send_at ? "history" : "snooze"),
    h("span", { class: "hidden" }, label),
    shortDate(at),
  );
}

/** What will happen and when, with ways to change that. @param {Summary} message */
export function timerReport(message) {
  const { id, send_at, snoozed_until } = message;
  if (send_at) return scheduledReport(id, send_at);
  if (!snoozed_until) return null;
  const target = () => ({ ...rowTarget(messageRow(message)), threads: false });
  return note(`Snoozed until ${fullDate(snoozed_until)}.`, "organise", {
    "Wake now": () => wakeNow(target()),
    "Change time": () => snooze(target()),
    "Cancel snooze": async () => {
      await cancelSnooze({ ids: [id] });
      toast("The message is no longer snoozed");
    },
  });
}

/** @param {string} id @param {string} at */
function scheduledReport(id, at) {
  const changeTime = async () => {
    const time = await pickTime({ title: "Send later", action: "Schedule", current: new Date(at) });
    if (!time) return;
    await reschedule(id, time.toISOString());
    toast(`It goes out on ${fullDate(time.toISOString())}`);
  };
  const send = async () => {
    await sendNow(id);
    closeReader(); // its copy in Sent is another message
    toast("It is being sent");
  };
  const text = `Not sent yet. It goes out on ${fullDate(at)}, unless it is moved or deleted.`;
  const cancel = async () => {
    await cancelScheduled(id);
    toast("The message is back in Drafts");
  };
  return note(text, "send", {
    "Send now": send,
    "Change time": changeTime,
    Edit: async () => editDraft((await cancelScheduled(id)).draft_id),
    "Cancel sending": cancel,
  });
}

/** @param {string} text @param {Rights} right @param {Record<string, () => Promise<unknown>>} commands */
function note(text, right, commands) {
  const links = Object.entries(commands).map(([label, run]) =>
    button(label, () => run().finally(noteChange), { class: "link", ...needs(right) }),
  );
  return h("div", { class: "delivery timer-note", role: "note" }, h("span", {}, text), ...links);
}
