// Mail that waits for a time: scheduled, or snoozed.

/** @import { Rights } from "../api/sharing.js" */
/** @import { Summary } from "../api/types.js" */

import { noteChange } from "../api/connection.js";
import { cancelSnooze } from "../api/mailbox.js";
import { cancelScheduled } from "../api/writing.js";
import { needs } from "../mail/rights.js";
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
    const cancel = () => cancelScheduled(id).then(() => "The message is back in Drafts");
    return note(text, "Cancel sending", "send", cancel);
  }
  if (!snoozed_until) return null;
  const text = `Snoozed until ${fullDate(snoozed_until)}.`;
  const cancel = () => cancelSnooze(id).then(() => "The message is no longer snoozed");
  return note(text, "Cancel snooze", "organise", cancel);
}

/**
 * @param {string} text
 * @param {string} label
 * @param {Rights} right
 * @param {() => Promise<string>} cancel says what happened
 */
function note(text, label, right, cancel) {
  const press = async () => {
    try {
      toast(await cancel());
    } catch (error) {
      if (!report(error)) throw error;
    }
    noteChange();
  };
  const link = button(label, press, { class: "link", ...needs(right) });
  return h("div", { class: "delivery", role: "note" }, text, " ", link);
}
