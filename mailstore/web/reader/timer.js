// Mail that waits for a time: scheduled, or snoozed.

/** @import { Rights } from "../api/sharing.js" */
/** @import { Summary } from "../api/types.js" */

import { noteChange } from "../api/connection.js";
import { isProblem } from "../api/http.js";
import { cancelSnooze, reschedule, sendNow } from "../api/later.js";
import { cancelScheduled } from "../api/writing.js";
import { editDraft } from "../compose/composer.js";
import { snooze, wakeNow } from "../later/snooze.js";
import { messageRow } from "../mail/listing.js";
import { needs } from "../mail/rights.js";
import { rowTarget } from "../mail/targets.js";
import { button } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { fullDate, shortDate } from "../ui/format.js";
import { pickTime } from "../ui/time-picker.js";
import { toast } from "../ui/toast.js";

/** A few words for a line or a row. @param {Pick<Summary, "send_at" | "snoozed_until" | "woke_at">} mail */
export function timerMark({ send_at, snoozed_until, woke_at }) {
  const label =
    (send_at && `Scheduled for ${shortDate(send_at)}`) ||
    (snoozed_until && `Snoozed until ${shortDate(snoozed_until)}`) ||
    (woke_at && "Was snoozed");
  return label ? h("span", { class: "delivery-mark" }, label) : null;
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
      await cancelSnooze({ ids: [id] }).finally(noteChange);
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
  const text = `Not sent yet. It goes out on ${fullDate(at)}, unless it is moved or deleted.`;
  return note(text, "send", {
    "Send now": unlessLate(() => sendNow(id).then(() => toast("It is being sent"))),
    "Change time": unlessLate(changeTime),
    Edit: unlessLate(async () => editDraft((await cancelScheduled(id)).draft_id)),
    "Cancel sending": unlessLate(() =>
      cancelScheduled(id).then(() => toast("The message is back in Drafts")),
    ),
  });
}

/** @param {() => Promise<unknown>} change of a scheduled message */
function unlessLate(change) {
  return async () => {
    try {
      await change();
    } catch (error) {
      if (isProblem(error, "conflict")) toast("It has been sent already.", { failed: true });
      else if (isProblem(error, "not_found")) toast("It is no longer scheduled.", { failed: true });
      else throw error;
    } finally {
      noteChange();
    }
  };
}

/** @param {string} text @param {Rights} right @param {Record<string, () => unknown>} commands */
function note(text, right, commands) {
  const links = Object.entries(commands).map(([label, run]) =>
    button(label, run, { class: "link", ...needs(right) }),
  );
  return h("div", { class: "delivery timer-note", role: "note" }, h("span", {}, text), ...links);
}
