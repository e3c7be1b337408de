// Running a rule on the mail that is there already.

/** @import { Rule } from "../api/filters.js" */
/** @import { Advance } from "../ui/status.js" */

import { noteChange } from "../api/connection.js";
import { getRule, runRule } from "../api/filters.js";
import { Problem } from "../api/http.js";
import { finished, undoTask } from "../api/mailbox.js";
import { undoable } from "../mail/undo.js";
import { button, field } from "../ui/controls.js";
import { openDialog } from "../ui/dialog.js";
import { fill, h } from "../ui/dom.js";
import { counted } from "../ui/format.js";
import { statusLine } from "../ui/status.js";
import { toast } from "../ui/toast.js";
import { inWords } from "./actions.js";
import { livePreview } from "./preview.js";

const OUTDATED =
  "This rule has been changed elsewhere, so it was not run. Close this, and look again.";

/** Resolves when its dialog is closed. @param {Rule} rule */
export function offerRun({ id, name, q, tz, actions }) {
  const scope = h(
    "select",
    { onchange: () => preview.refresh() },
    h("option", { value: "all" }, "All mail, also my own"),
    h("option", { value: "inbox" }, "Only the inbox"),
  );
  const preview = livePreview(() => ({ q, tz, in: scope.value }));
  const status = statusLine();
  const close = button("Close", () => dialog.close());

  /** @param {Advance} advance */
  const run = async (advance) => {
    // Mail that has come since the preview was drawn is left alone.
    const shown = await preview.shown()?.catch(() => preview.refresh().then(preview.shown));
    if (!shown) return "";
    const now = await getRule(id);
    if (JSON.stringify([now.q, now.tz, now.actions]) !== JSON.stringify([q, tz, actions]))
      throw new Problem("conflict", OUTDATED);
    const { task } = await runRule(id, { in: scope.value, state: shown.state, as_of: shown.as_of });
    const takeBack = async (/** @type {Advance} */ onProgress = () => {}) => {
      await finished((await undoTask(task)).task, onProgress).finally(noteChange);
    };
    const undo = undoable(`The rule “${name || q}” was run`, () => takeBack());
    const undoHere = async (/** @type {Advance} */ onProgress) => {
      await takeBack(onProgress);
      undo.forget();
      offer();
      await preview.refresh();
      return "Undone. The mail is as it was.";
    };
    offer(button("Undo", () => status.run(undoHere)));
    advance({ done: 0, total: null });
    const { result } = await finished(task, advance).finally(noteChange);
    const altered = result?.altered ?? 0;
    const said = altered ? `${counted(altered, "message")} changed` : "Nothing needed changing";
    if (!dialog.open) toast(said, { undo });
    return said;
  };
  let isStarting = false;
  const start = async () => {
    if (isStarting) return;
    isStarting = true;
    await status.run(run);
    isStarting = false;
  };
  const go = button("Run rule", start, { class: "button primary" });
  const footer = h("footer", {}, close, go);
  const offer = (/** @type {HTMLElement} */ next = go) => {
    fill(footer, close, next);
    close.focus();
  };
  const deeds = inWords({ ...actions, forward_to: [], stop: false });
  const dialog = openDialog(
    `Run “${name || q}”`,
    "medium",
    h(
      "p",
      {},
      deeds && `${deeds}. `,
      actions.forward_to.length > 0 && "Old mail is not forwarded.",
    ),
    field("Look in", scope),
    preview.element,
    status.element,
    footer,
  );
  scope.focus();
  return new Promise((resolve) => dialog.addEventListener("close", resolve));
}
