// Bringing mail in from files, and taking it out as one.

/** @import { ImportLimits } from "../../api/moving.js" */
/** @import { Collection } from "../../api/types.js" */

import { Problem } from "../../api/http.js";
import { exportUrl, getExport, getOwnCollections } from "../../api/moving.js";
import { button, field, form, submitButton } from "../../ui/controls.js";
import { h, refill } from "../../ui/dom.js";
import { counted, number, size } from "../../ui/format.js";
import { toast } from "../../ui/toast.js";
import { section, settingsForm } from "../parts.js";
import { cancel, importFiles, latest, refresh } from "./importing.js";
import { details, headline, isUnderWay, tally } from "./report.js";

/** Draws the latest import into the newest section, and says whether that is on the screen. */
let show = () => false;
let wasUnderWay = false;

latest.listen((one) => {
  const hasEnded = wasUnderWay && !isUnderWay(one);
  wasUnderWay = isUnderWay(one);
  if (!show() && one && hasEnded)
    toast(`${headline(one)} ${one.error ?? tally(one)}`, { failed: one.status === "failed" });
});

export async function movingSections() {
  const [limits, { items }] = await Promise.all([refresh(), getOwnCollections()]);
  const both = new DocumentFragment();
  both.append(importSection(limits, items), exportSection(items));
  return both;
}

/** @param {ImportLimits} limits @param {Collection[]} collections */
function importSection({ max_files, max_bytes }, collections) {
  const files = h("input", { type: "file", multiple: true, required: true });
  const folder = folderChoice(collections, "Decide for me");
  const most = `${number(max_files)} files and ${size(max_bytes)} at a time`;
  const submit = async () => {
    const chosen = [...(files.files ?? [])];
    if (chosen.length > max_files || chosen.reduce((sum, file) => sum + file.size, 0) > max_bytes)
      throw new Problem("too_large", `That is too much. You can import ${most}.`);
    await importFiles(chosen, folder.value);
    files.value = "";
    status.focus();
  };
  const advice =
    "Choose mbox files, .eml files, or ZIP or tgz archives such as those of Google Takeout, " +
    `up to ${most}. Mail that you already have is not added again.`;
  const chooser = form(
    submit,
    h("p", { class: "hint" }, advice),
    field("Files", files),
    field("Folder for mail that comes without one", folder),
    h("footer", {}, submitButton("Import")),
  );
  const status = h("strong", { role: "status", tabindex: -1 });
  const rest = h("div");
  // Outside what is drawn again, so that progress cannot take it from under a click.
  const stop = button("Cancel import", cancel);
  const report = h("div", { class: "import-report" }, status, rest, stop);
  show = () => {
    const one = latest.value;
    const hadFocus = document.activeElement === stop;
    stop.hidden = !isUnderWay(one);
    chooser.hidden = isUnderWay(one);
    report.hidden = !one;
    if (one && status.textContent !== headline(one)) status.textContent = headline(one);
    if (one) refill(rest, ...details(one));
    if (hadFocus && stop.hidden) status.focus();
    return report.checkVisibility();
  };
  show();
  return section("Import mail", report, chooser);
}

/** @param {Collection[]} collections */
function exportSection(collections) {
  const folder = folderChoice(collections, "All of my mail");
  const submit = async () => {
    const chosen = folder.value;
    const { name, messages } = await getExport(chosen);
    h("a", { href: exportUrl(chosen), download: name }).click();
    return `Your browser is downloading ${counted(messages, "message")}.`;
  };
  const advice =
    "You get a ZIP archive with an mbox file for each folder, which other mail apps can open. " +
    "Importing it here brings back the folders, tags, flags and dates.";
  const fields = [h("p", { class: "hint" }, advice), field("What to export", folder)];
  return section("Export mail", settingsForm("Export", submit, ...fields));
}

/** @param {Collection[]} collections @param {string} none what it means to choose no folder */
function folderChoice(collections, none) {
  const folders = Map.groupBy(
    collections.filter(({ kind }) => kind === "folder"),
    ({ parent_id }) => parent_id,
  );
  /** @param {string | null} parent @param {string} above @returns {HTMLElement[]} */
  const under = (parent, above) =>
    (folders.get(parent) ?? []).flatMap(({ id, name }) => [
      h("option", { value: id }, above + name),
      ...under(id, `${above}${name} / `),
    ]);
  return h("select", {}, h("option", { value: "" }, none), ...under(null, ""));
}
