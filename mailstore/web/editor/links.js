/** @import { Editor } from "./editor.js" */

import { Problem } from "../api/http.js";
import { button, field } from "../ui/controls.js";
import { ask } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { escaped } from "./text.js";

/** Asks for a link at the selection, or changes the one that is there. @param {Editor} editor */
export async function editLink(editor) {
  const link = editor.around("a");
  if (link) editor.selection?.selectAllChildren(link);
  const selected = editor.selection?.toString() ?? "";
  const text = h("input", { value: selected, dir: "auto", autocomplete: "off" });
  const address = h("input", {
    value: link?.getAttribute("href") ?? (/^\S+[.@]\S+$/.test(selected) ? selected : ""),
    inputmode: "url",
    autocapitalize: "off",
    autocomplete: "off",
  });
  const remove = () => {
    address.value = "";
    address.form?.requestSubmit();
  };
  const submit = () => (link && !address.value.trim() ? "" : urlOf(address.value));
  const url = await ask(
    { title: link ? "Edit link" : "Add a link", action: "Apply", submit },
    field("Web or e-mail address", address),
    field("Text to show", text),
    link && button("Remove link", remove, { class: "link" }),
  );
  editor.focus();
  if (url === undefined) return;
  if (!url) editor.exec("unlink");
  else if (text.value === selected && !editor.selection?.isCollapsed) {
    editor.exec("createLink", url);
  } else {
    const words = text.value.trim() || address.value.trim();
    editor.exec("insertHTML", `<a href="${escaped(url)}">${escaped(words)}</a>`);
  }
  editor.selection?.collapseToEnd();
}

/** @param {string} typed */
function urlOf(typed) {
  const address = typed.trim();
  const hasScheme = /^[a-z][a-z\d+-]*:(?!\d+(\/|$))|^tel:/i.test(address);
  const scheme = /^[^/@]+@[^/@]+$/.test(address) ? "mailto:" : "https://";
  const url = hasScheme ? address : scheme + address;
  if (/^(https?:\/\/[^\s/]+(\/.*)?|mailto:\S+|tel:.+)$/i.test(url) && URL.canParse(url)) return url;
  throw new Problem("invalid_request", "Enter a web address or an e-mail address.");
}
