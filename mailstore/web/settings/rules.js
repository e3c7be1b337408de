// The user's rules, in the order in which they are tried.

/** @import { Rule } from "../api/filters.js" */

import { deleteRule, getActiveScript, getRules, updateRule } from "../api/filters.js";
import { sharedId } from "../api/page.js";
import { refreshAway } from "../away/state.js";
import { inWords } from "../rules/actions.js";
import { editRule } from "../rules/editor.js";
import { offerRun } from "../rules/run.js";
import { button } from "../ui/controls.js";
import { confirmed } from "../ui/dialog.js";
import { fill, h } from "../ui/dom.js";
import { menuButton } from "../ui/menu.js";
import { statusLine } from "../ui/status.js";
import { ownersOnly } from "./owners-only.js";
import { section } from "./parts.js";

export async function rulesSection() {
  if (sharedId) return ownersOnly("Rules");
  const list = h("ol", { class: "rules" });
  const status = statusLine();
  const reload = async () => {
    const rules = await getRules();
    const key = list.contains(document.activeElement) && document.activeElement?.id;
    fill(list, ...rules.map((rule) => entry(rule, rules.length, change)));
    if (key) (document.getElementById(key) ?? add).focus();
    refreshAway();
  };
  /** @type {Change} */
  const change = (work) => status.run(() => work().finally(reload));
  const create = async () => (await editRule({})) && change(async () => "The rule is saved");
  const add = button("New rule", create, {}, "plus");
  const [script] = await Promise.all([getActiveScript(), reload()]);
  const hint = "Rules sort new mail as it arrives. They are tried from the top down.";
  const scriptNote =
    script &&
    `The filter script “${script.name}”, from a mail app or a program, is active too. It runs ` +
      "after these rules, and may also file, forward or discard mail. Change it in that app.";
  return section(
    "Rules",
    h("p", { class: "hint" }, hint),
    scriptNote && h("p", { class: "aside", role: "note" }, scriptNote),
    list,
    add,
    status.element,
  );
}

/** Does something, says what, and reads the list again. @typedef {(work: () => Promise<string>) => Promise<void>} Change */

/** From where it is now, as another tab may have moved it. @param {Rule} rule @param {number} by */
async function moveRule(rule, by) {
  const rules = await getRules();
  const from = rules.findIndex(({ id }) => id === rule.id);
  const position = Math.max(0, Math.min(rules.length - 1, from + by));
  await updateRule(rule.id, { position });
  return `“${rule.name || rule.q}” is now number ${position + 1}`;
}

/** @param {Rule} rule @param {number} count @param {Change} change */
function entry(rule, count, change) {
  const { id, name, q, enabled, position, problems } = rule;
  const title = name || q;
  const update = (/** @type {Partial<Rule>} */ body, /** @type {string} */ said) =>
    change(() => updateRule(id, body).then(() => `“${title}” is ${said}`));
  const move = (/** @type {number} */ by) => change(() => moveRule(rule, by));
  const edit = async () => {
    const isSaved = await editRule(rule);
    await change(async () => (isSaved ? "The rule is saved" : ""));
  };
  const run = () => offerRun(rule).then(() => change(async () => ""));
  const remove = async () => {
    const question = { title: `Delete “${title}”?`, action: "Delete", danger: true };
    if (await confirmed({ ...question, text: "Mail that it has sorted stays where it is." }))
      await change(() => deleteRule(id).then(() => "The rule is deleted"));
  };
  /** @type {HTMLInputElement} */
  const toggle = h("input", {
    id: `switch-${id}`,
    type: "checkbox",
    role: "switch",
    checked: enabled,
    "aria-label": `Use “${title}”`,
    // The settings would take this for unsaved typing, and never read the page again.
    oninput: (event) => event.stopPropagation(),
    onchange: async () => {
      await update({ enabled: toggle.checked }, toggle.checked ? "on" : "off");
      toggle.checked = enabled; // it is still on screen only if the server could not be reached
    },
  });
  const more = menuButton(
    "more",
    `More for “${title}”`,
    () => [
      { label: "Run on existing mail", icon: "filter", run },
      position > 0 && { label: "Move up", icon: "up", run: () => move(-1) },
      position < count - 1 && { label: "Move down", icon: "down", run: () => move(1) },
      position > 1 && { label: "Move to the top", icon: "up", run: () => move(-Infinity) },
      { label: "Delete", icon: "trash", run: remove },
    ],
    { id: `more-${id}` },
  );
  const words = h(
    "button",
    { id: `edit-${id}`, type: "button", class: "grow", title: "Change", onclick: edit },
    h("bdi", {}, title),
    h("small", {}, !enabled && "Off · ", name && `${q} → `, inWords(rule.actions)),
    ...problems.map((problem) => h("small", { class: "problem" }, problem)),
  );
  return h("li", {}, toggle, words, more);
}
