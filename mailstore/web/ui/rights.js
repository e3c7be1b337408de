// Choosing what a delegate may do, in the settings and on the admin's page.

/** @import { Rights } from "../api/sharing.js" */

import { h, uniqueId } from "./dom.js";

/** @type {Record<Rights, {label: string, meaning: string}>} */
export const RIGHTS = {
  read: { label: "Read", meaning: "They see all the mail, and change nothing." },
  organise: { label: "Read and organise", meaning: "They can also file, mark and delete mail." },
  send: {
    label: "Read, organise and send",
    meaning: "They can also write as this mailbox. Its copy says who sent it.",
  },
};

/** @param {Rights} chosen */
export function rightsField(chosen) {
  const name = uniqueId();
  const choices = Object.entries(RIGHTS).map(([value, { label, meaning }]) =>
    h(
      "label",
      { class: "check" },
      h("input", { type: "radio", name, value, checked: value === chosen }),
      h("span", {}, label, h("small", {}, meaning)),
    ),
  );
  const element = h("fieldset", { class: "choices" }, h("legend", {}, "They may"), ...choices);
  const value = () => element.querySelector("input:checked")?.getAttribute("value") ?? chosen;
  return { element, value };
}
