import { list } from "../list/list.js";
import { go, leaveSearch, place, startOf } from "../mail/place.js";
import { iconButton } from "../ui/controls.js";
import { openDialog } from "../ui/dialog.js";
import { h, set } from "../ui/dom.js";
import { icon } from "../ui/icons.js";

const LANGUAGE = {
  "dinner friday": "All of these words, in mail or its files",
  '"see you soon"': "This phrase",
  "invoic*": "Words that start like this",
  "-newsletter": "Without this word",
  "(train OR flight) berlin": "Either, and grouping",
  "from:ann": "By sender; also to:, cc: and bcc:",
  "to:me": "To any of your addresses",
  "list:dev.example.org": "From a mailing list",
  "subject:report": "In the subject",
  "has:attachment": "With a file",
  "filename:pdf": "By the name of a file",
  "is:unread": "Also read, starred, answered and draft",
  "in:inbox": "In a folder; label: for a tag",
  "in:anywhere": "In Spam and Trash too",
  "after:2024/01/31": "By date; also before:",
  "newer_than:2d": "By age; also older_than:",
  "larger:5M": "By size; also smaller:",
};

const input = h("input", {
  type: "search",
  placeholder: "Search mail",
  "aria-label": "Search mail",
  dir: "auto",
  autocomplete: "off",
  enterkeyhint: "search",
});

export function searchBox() {
  const submit = (/** @type {Event} */ event) => {
    event.preventDefault();
    const q = input.value.trim();
    if (q) go({ ...startOf("all"), q });
    else if (place.value.q) leaveSearch();
    list.scroller.element.focus();
  };
  input.value = place.value.q;
  place.listen(({ q, collection }, old) => {
    if (q !== old.q || collection !== old.collection) input.value = q;
  });
  input.addEventListener("keydown", (event) => {
    if (event.key !== "Escape") return;
    event.preventDefault();
    list.scroller.element.focus();
  });
  const clear = iconButton("close", "Clear the search", (event) => {
    input.value = "";
    submit(event);
  });
  place.watch(({ q }) => set(clear, { hidden: !q }));
  const help = iconButton("help", "How to search", showHelp);
  return h(
    "form",
    { class: "search", role: "search", onsubmit: submit },
    icon("search"),
    input,
    clear,
    help,
  );
}

export function focusSearch() {
  input.focus();
  input.select();
}

function showHelp() {
  const use = (/** @type {string} */ example) => () => {
    dialog.close();
    input.value = `${input.value} ${example}`.trim();
    input.focus();
  };
  const rows = Object.entries(LANGUAGE).flatMap(([example, meaning]) => [
    h("dt", {}, h("button", { type: "button", onclick: use(example) }, h("code", {}, example))),
    h("dd", {}, meaning),
  ]);
  const note =
    "Words are looked for in subjects, names, addresses and text, without case or accents.";
  const parts = [h("p", { class: "hint" }, note), h("dl", { class: "language" }, ...rows)];
  const dialog = openDialog("How to search", "medium", ...parts);
}
