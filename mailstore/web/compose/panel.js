// The window in which a message is written.

/** @import { Draft } from "./draft.js" */
/** @import { Writing } from "./writing.js" */

import { Problem } from "../api/http.js";
import { sharedId } from "../api/page.js";
import { mailbox, ownAddresses } from "../mail/account.js";
import { button, form, iconButton, submitButton } from "../ui/controls.js";
import { h, set, uniqueId } from "../ui/dom.js";
import { Body } from "./body.js";
import { faultOf } from "./draft.js";
import { Files } from "./files.js";
import { recipientsField } from "./recipients.js";

/**
 * @param {Writing} writing
 * @param {{send: () => Promise<void>, close: () => unknown, discard: () => unknown}} actions
 */
export function composePanel(writing, actions) {
  const { draft } = writing;
  const files = new Files(writing);
  const { rows, to } = addressRows(writing);
  const subject = h("input", { value: draft.subject, dir: "auto", autocomplete: "off" });
  const body = new Body(writing, files);
  subject.addEventListener("input", () => writing.edit({ subject: subject.value }));

  const attach = (/** @type {FileList | null} */ some) => {
    for (const file of some ?? []) files.add(file);
  };
  const chooser = h("input", { type: "file", multiple: true, hidden: true });
  chooser.addEventListener("change", () => {
    attach(chooser.files);
    chooser.value = "";
  });
  const status = h("span", { class: "faint grow", role: "status" });
  writing.status.watch((value) => status.replaceChildren(value));

  const warning = h("p", { class: "warning", "aria-live": "assertive" });
  writing.revisions.watch(() => {
    warning.replaceChildren(writing.state.warning);
    if (writing.state.task) warning.closest("form")?.querySelector(".refusal")?.replaceChildren();
  });

  const send = async () => {
    checkReady({ ...writing.draft, missing: [] });
    await files.uploaded();
    checkReady(writing.draft);
    await actions.send();
  };
  const content = form(
    send,
    ...rows,
    line("Subject", subject),
    body.element,
    files.element,
    warning,
    h(
      "footer",
      {},
      submitButton("Send"),
      iconButton("attachment", "Attach files", () => chooser.click()),
      chooser,
      status,
      iconButton("trash", "Discard draft", actions.discard),
    ),
  );
  const title = draft.reply_to_id ? "Reply" : draft.forward_id ? "Forward" : "New message";
  /** @type {HTMLElement} */
  const element = h(
    "section",
    { class: "composer", "aria-label": "Compose" },
    h(
      "header",
      {},
      h("h2", { class: "grow" }, title),
      iconButton("expand", "Larger or smaller", () => element.classList.toggle("large")),
      iconButton("close", "Save and close", actions.close),
    ),
    content,
  );

  holdStillWhileBusy(element, content);

  /** @param {Event} event @param {DataTransfer | null} data */
  const take = (event, data) => {
    if (!data?.files.length) return;
    event.preventDefault();
    attach(data.files);
  };
  set(element, {
    ondragover: (event) => event.dataTransfer.types.includes("Files") && event.preventDefault(),
    ondrop: (event) => take(event, event.dataTransfer),
    // Text copied from an office program comes with a picture of itself.
    onpaste: (event) => event.clipboardData.getData("text") || take(event, event.clipboardData),
    onkeydown: (/** @type {KeyboardEvent} */ event) => {
      if (event.defaultPrevented || event.isComposing) return;
      if (event.key === "Escape") actions.close();
      else if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) content.requestSubmit();
      else if (event.key === "Enter" && event.target === subject) body.focus();
      else return;
      event.preventDefault();
    },
  });

  const focus = () => (draft.to.length ? body : to).focus();
  /** Enters what was typed before the window was there. @param {string} typed */
  const type = (typed) => {
    if (!typed) return;
    if (draft.to.length) return body.type(typed);
    to.setRangeText(typed, 0, 0, "end");
    to.dispatchEvent(new InputEvent("input"));
  };
  return { element, focus, type, files };
}

/**
 * What is sent is what was on screen when Send was pressed, so nothing can be changed until the
 * answer is there, except that an upload can be given up. Disabled fields would lose the focus, and
 * with it the keys, which would then be shortcuts.
 * @param {HTMLElement} element
 * @param {HTMLFormElement} content
 */
function holdStillWhileBusy(element, content) {
  const hold = (/** @type {Event} */ event) => {
    const { target } = event;
    if (!content.ariaBusy || !(target instanceof Element) || target.closest(".uploading")) return;
    event.stopPropagation();
    if (event.type !== "keydown" || target.matches("select")) event.preventDefault();
  };
  for (const type of ["beforeinput", "keydown", "mousedown", "click", "paste", "drop"]) {
    element.addEventListener(type, hold, true);
  }
}

/** @param {Writing} writing */
function addressRows(writing) {
  const { draft } = writing;
  const to = recipientsField("To", draft.to, (to) => writing.edit({ to }));
  const cc = recipientsField("Cc", draft.cc, (cc) => writing.edit({ cc }));
  const bcc = recipientsField("Bcc", draft.bcc, (bcc) => writing.edit({ bcc }));
  const reveal = () => {
    cc.row.hidden = bcc.row.hidden = false;
    cc.input.focus();
    more.remove();
  };
  const more = button("Cc, Bcc", reveal, { class: "link" });
  cc.row.hidden = draft.cc.length === 0;
  bcc.row.hidden = draft.bcc.length === 0;
  if (cc.row.hidden || bcc.row.hidden) to.row.append(more);
  return { rows: [senderRow(writing), to.row, cc.row, bcc.row], to: to.input };
}

/** @param {Writing} writing */
function senderRow(writing) {
  const chosen = (writing.draft.from?.email ?? mailbox.value.address).toLowerCase();
  const addresses = [...new Set([...ownAddresses(), chosen])];
  if (addresses.length === 1 && !sharedId) return null;
  const options = addresses.map((email) => h("option", { selected: email === chosen }, email));
  const select = h("select", {}, ...options);
  select.addEventListener("change", () =>
    writing.edit({ from: { name: mailbox.value.name || null, email: select.value } }),
  );
  return line("From", select);
}

/** @param {string} label @param {HTMLElement} control */
function line(label, control) {
  control.id = uniqueId();
  return h("div", { class: "line" }, h("label", { for: control.id }, label), control);
}

/** @param {Draft} draft */
function checkReady(draft) {
  const nobody = [draft.to, draft.cc, draft.bcc].every((people) => !people.length);
  const fault = nobody ? "Add someone to send this to." : faultOf(draft);
  if (fault) throw new Problem("invalid_request", fault);
}
