// The HTML that goes out with a message, which the window can show and not edit.

/** @import { Writing } from "./writing.js" */

import { getDraft } from "../api/writing.js";
import { htmlBody } from "../reader/frame.js";
import { button } from "../ui/controls.js";
import { h } from "../ui/dom.js";

/** @param {Writing} writing @param {HTMLTextAreaElement} text */
export function formattedPart(writing, text) {
  const { commenting, html, forward_id } = writing.draft;
  if (!commenting && html === null) return null;
  const element = h("div", { class: "formatted" });
  const update = () => {
    if (!writing.draft.commenting && writing.draft.html === null) element.remove();
  };
  const asText = async () => {
    await editAsText(writing);
    text.value = writing.draft.text;
    text.focus();
    update();
  };
  const hint = commenting
    ? [
        "This goes under your text, with its sender and recipients. ",
        button("Edit as plain text", asText, LINK),
      ]
    : ["Recipients see this formatted version, until you edit the text above."];
  element.append(h("p", { class: "hint" }, ...hint));

  /** The original may be gone, and each save replaces the draft's message. @param {string} id */
  const show = (id) => {
    const body = htmlBody(id, false);
    const frame = body.querySelector("iframe");
    frame?.setAttribute("title", "Formatted part");
    frame?.addEventListener("load", () => {
      const page = frame.contentDocument;
      const saved = writing.state.version?.message;
      if (commenting && id !== forward_id) page?.querySelector(".mailstore-comment")?.remove();
      if (page?.contentType === "text/html") return;
      body.remove();
      if (saved && saved !== id) show(saved);
    });
    element.append(body);
  };
  const source = commenting ? forward_id : writing.state.version?.message;
  if (source) show(source);
  text.addEventListener("input", update);
  writing.revisions.listen(update);
  return element;
}

const LINK = { class: "link" };

/** Takes the forwarded message into the text, as the server has written it. @param {Writing} writing */
async function editAsText(writing) {
  writing.edit({});
  await writing.save();
  const { version } = writing.state;
  const saved = version && (await getDraft(version.id));
  if (!saved || !writing.draft.commenting) return;
  const forwarded = saved.text.slice(saved.comment?.length).trimStart();
  writing.edit({ text: `${writing.draft.text}\n\n${forwarded}`, commenting: false });
}
