// Mail that waits for a time: scheduled, or snoozed.

/** @import { Summary } from "../api/types.js" */

import { noteChange } from "../api/connection.js";
import { cancelSnooze } from "../api/mailbox.js";
import { cancelScheduled } from "../api/writing.js";
import { button } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { fullDate, shortDate } from "../ui/format.js";
import { report, toast } from "../ui/toast.js";

/** A few words for a line or a row. @param {Pick<Summary, "send_at" | "snoozed_until" | "woke_at">} mail */
export function timerMark({ send_at, snoozed_until, woke_at }) {
  const label =
    (send_at && `Scheduled for ${shortDate(send_at)}`) ||
    (snoozed_until && `Snoozed until ${shortDate(snoozed_until)}`) ||
    (woke_at && "Was snoozed");
  return label ? h("span", { class: "delivery-mark" }, label) : null;
}

/** What will happen and when, with a way to stop it. @param {Summary} message */
export function timerReport({ id, send_at, snoozed_until }) {
  if (send_at) {
    const text = `Not sent yet. It goes out on ${fullDate(send_at)}, unless it is moved or deleted.`;
    return note(text, "Cancel sending", () => cancelScheduled(id), "The message is back in Drafts");
  }
  if (!snoozed_until) return null;
  const text = `Snoozed until ${fullDate(snoozed_until)}.`;
  return note(text, "Cancel snooze", () => cancelSnooze(id), "The message is no longer snoozed");
}

/** @param {string} text @param {string} label @param {() => Promise<unknown>} cancel @param {string} done */
function note(text, label, cancel, done) {
  const press = async () => {
    try {
      await cancel();
      toast(done);
    } catch (error) {
      if (!report(error)) throw error;
    }
    noteChange();
  };
  const link = button(label, press, { class: "link" });
  return h("div", { class: "delivery", role: "note" }, text, " ", link);
}
