// The dialog in which a rule is made or changed.

/** @import { Rule } from "../api/filters.js" */
/** @import { Summary } from "../api/types.js" */

import { createRule, getRule, updateRule } from "../api/filters.js";
import { tz } from "../api/mailbox.js";
import { isMine } from "../mail/account.js";
import { debounced } from "../pacing.js";
import { button, field, form, submitButton } from "../ui/controls.js";
import { openDialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { checkbox } from "../ui/inputs.js";
import { toast } from "../ui/toast.js";
import { actionFields, NO_ACTIONS } from "./actions.js";
import { addressTerm, conditionFields } from "./condition.js";
import { livePreview } from "./preview.js";
import { offerRun } from "./run.js";

const TYPING_PAUSE = 250;

/** By its sender or, if that is the user, by its recipients. @param {Pick<Summary, "from" | "to">} message */
export function filterLike({ from, to }) {
  const recipients = to.map(({ email }) => email);
  if (recipients.length && (!from || isMine(from)))
    return filterSearch(addressTerm("to", recipients));
  return filterSearch(from ? addressTerm("from", [from.email]) : "");
}

/** @param {string} q */
export async function filterSearch(q) {
  if (await editRule({ q })) toast("The rule is saved. You can change it in Settings.");
}

/**
 * @param {Partial<Rule>} rule a new one has no id
 * @returns {Promise<boolean>} whether it was saved
 */
export function editRule(rule) {
  const name = h("input", { value: rule.name, maxlength: 200, dir: "auto" });
  const condition = conditionFields(
    rule.q ?? "",
    debounced(TYPING_PAUSE, () => preview.refresh()),
  );
  // Its dates keep their time zone until the condition is changed.
  const query = () => {
    const q = condition.value();
    return { q, tz: (q === rule.q && rule.tz) || tz };
  };
  const preview = livePreview(query);
  const actions = actionFields(rule.actions ?? NO_ACTIONS);
  const alsoOld = checkbox("Also run it on the mail that is here", false);
  return new Promise((resolve) => {
    const save = async () => {
      const body = { name: name.value.trim(), ...query(), actions: actions.value() };
      const saved = await (rule.id ? saveEdits(rule.id, rule, body) : createRule(body));
      resolve(true);
      dialog.close();
      if (alsoOld.input.checked) offerRun(saved);
    };
    const cancel = button("Cancel", () => dialog.close());
    const content = form(
      save,
      ...(rule.problems ?? []).map((problem) => h("p", { class: "refusal" }, problem)),
      h(
        "div",
        { class: "halves" },
        h("div", {}, condition.element, preview.element),
        h("div", {}, actions.element, field("Name of the rule (optional)", name), alsoOld.element),
      ),
      h("footer", {}, cancel, submitButton("Save rule")),
    );
    const dialog = openDialog(rule.id ? "Change rule" : "New rule", "large rule-editor", content);
    dialog.setAttribute("closedby", "closerequest"); // a stray click must not lose it
    dialog.addEventListener("close", () => resolve(false));
    content.querySelector("input")?.focus();
  });
}

/**
 * Saves only what the user has edited, so that what another tab has changed meanwhile stays.
 * @param {string} id
 * @param {Partial<Rule>} shown
 * @param {Pick<Rule, "name" | "q" | "tz" | "actions">} edited
 */
async function saveEdits(id, shown, { actions, ...rest }) {
  const now = await getRule(id);
  const wanted = { ...now.actions, ...differences(shown.actions ?? NO_ACTIONS, actions) };
  // These two are one choice.
  if (actions.folder !== shown.actions?.folder || actions.trash !== shown.actions.trash)
    Object.assign(wanted, { folder: actions.folder, trash: actions.trash });
  return updateRule(id, { ...differences(shown, rest), actions: wanted });
}

/** @template {object} T @param {Partial<T>} old @param {T} edited @returns {Partial<T>} */
function differences(old, edited) {
  const isNew = (/** @type {[string, unknown]} */ [key, value]) =>
    String(value) !== String(old[/** @type {keyof T} */ (key)]);
  return /** @type {Partial<T>} */ (Object.fromEntries(Object.entries(edited).filter(isNew)));
}
