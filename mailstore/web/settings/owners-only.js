import { pageOf } from "../api/page.js";
import { h } from "../ui/dom.js";
import { section } from "./parts.js";

/** What stands in a shared mailbox for a section that is its owner's alone. @param {string} title */
export function ownersOnly(title) {
  const link = h("a", { href: pageOf("") }, "open your own mailbox");
  const text = "In a shared mailbox, only its owner can see or change this. For yours, ";
  return section(title, h("p", { class: "hint" }, text, link, "."));
}
