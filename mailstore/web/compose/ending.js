// The three ways in which a window ends: its message is saved, sent or discarded.

/** @import { Timing } from "../api/writing.js" */
/** @import { DraftWindow } from "./dock.js" */
/** @import { Writing } from "./writing.js" */

import { Problem } from "../api/http.js";
import { getDraft } from "../api/writing.js";
import { may } from "../mail/rights.js";
import { NO_UNDO } from "../mail/undo.js";
import { confirmed } from "../ui/dialog.js";
import { toast } from "../ui/toast.js";
import { faultOf } from "./draft.js";
import { follow } from "./undo-send.js";

/** Throws, and leaves it open, if what was typed cannot be saved. @param {DraftWindow} window */
export async function close(window) {
  const { writing, panel } = window;
  let inDrafts = false;
  try {
    await panel.files.uploaded();
    await writing.save();
    inDrafts = await isInDrafts(writing);
    while (writing.unsaved && !writing.ended) await writing.save();
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    if (!window.isOpen && !writing.ended) window.show();
    const why = writing.state.sending ? "not known whether it was sent" : "not saved";
    throw new Problem(error.code, `Your message stays open, as it is ${why}. ${error.message}`);
  }
  if (writing.ended) return;
  writing.end();
  window.remove();
  const { sent, timing, edited, warning } = writing.state;
  const fault = faultOf(writing.draft);
  const fate = "send_at" in timing ? "scheduled" : "sent";
  if (sent && edited)
    toast(`Your message was ${fate}. What you changed afterwards is a new draft.`);
  else if (sent) follow(sent, timing);
  else if (inDrafts && warning) toast(`${warning} What you had here is a new draft.`);
  else if (inDrafts) toast(fault ? `Saved in Drafts, but ${fault}` : "Saved in Drafts");
}

/** @param {DraftWindow} window @param {Timing} timing */
export async function send(window, timing) {
  const { writing } = window;
  if (writing.ended) return;
  const sent = await writing.send(timing, (warning) =>
    confirmed({
      title: "Send it again?",
      text: `${warning} Sending what is here makes another message.`,
      action: "Send again",
      danger: true,
    }),
  );
  if (!sent) return;
  window.remove();
  follow(sent, writing.state.timing);
}

/** @param {DraftWindow} window */
export async function discard(window) {
  const { writing } = window;
  const question = { title: "Discard this draft?", text: NO_UNDO };
  const written = writing.unsaved || writing.state.version;
  if (written && !(await confirmed({ ...question, action: "Discard", danger: true }))) return;
  const deleted = await writing.discard();
  window.remove();
  const { sent, timing, warning } = writing.state;
  if (sent && "send_at" in timing) toast("Your message had already been scheduled, and still is.");
  else if (sent) toast("Your message had already been sent.");
  else if (!deleted && !may("send")) toast("What was saved stays in the mailbox’s Drafts.");
  else if (!deleted) toast("The draft was changed elsewhere, and that version stays in Drafts.");
  else if (warning) toast(warning);
}

/** Whether this window saved it there, and no other has sent it since. @param {Writing} writing */
async function isInDrafts({ state: { version }, status }) {
  if (!version || !status.value) return false;
  try {
    return Boolean(await getDraft(version.id));
  } catch (error) {
    if (error instanceof Problem) return false;
    throw error;
  }
}
