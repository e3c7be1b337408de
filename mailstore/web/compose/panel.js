// The window in which a message is written.

/** @import { Timing } from "../api/writing.js" */
/** @import { Writing } from "./writing.js" */

import { sharedId } from "../api/page.js";
import { account, mailbox, ownAddresses, signatureOf } from "../mail/account.js";
import { Signal } from "../signal.js";
import { button, form, iconButton, submitButton } from "../ui/controls.js";
import { h, set, uniqueId } from "../ui/dom.js";
import { pickTime } from "../ui/time-picker.js";
import { Body } from "./body.js";
import { checkReady, isMeant } from "./checks.js";
import { Files } from "./files.js";
import { recipientsField } from "./recipients.js";

/** @typedef {ReturnType<typeof composePanel>} Panel */

/**
 * @param {Writing} writing
 * @param {{send: (timing: Timing) => Promise<void>}
 *   & Record<"close" | "discard" | "minimise" | "resize", () => unknown>} actions
 */
export function composePanel(writing, actions) {
  const { draft } = writing;
  const files = new Files(writing);
  const body = new Body(writing, files);
  const { rows, to } = addressRows(writing, body);
  const subject = h("input", { value: draft.subject, dir: "auto", autocomplete: "off" });
  const kind = draft.reply_to_id ? "Reply" : draft.forward_id ? "Forward" : "New message";
  const title = new Signal(draft.subject.trim() || kind);
  subject.addEventListener("input", () => {
    writing.edit({ subject: subject.value });
    title.set(subject.value.trim() || kind);
  });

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
    if (writing.state.sent) warning.closest("form")?.querySelector(".refusal")?.replaceChildren();
  });

  let askTiming = usualTiming;
  const sendLater = () => {
    askTiming = chosenTiming;
    content.requestSubmit();
    askTiming = usualTiming;
  };
  const send = async () => {
    const ask = askTiming;
    checkReady({ ...writing.draft, missing: [] });
    body.retryImages();
    await files.uploaded();
    checkReady(writing.draft);
    if (!(await isMeant(writing.draft, body))) return;
    const timing = await ask();
    if (timing) await actions.send(timing);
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
      iconButton("sendLater", "Send later", sendLater),
      iconButton("attachment", "Attach files", () => chooser.click()),
      chooser,
      status,
      iconButton("trash", "Discard draft", actions.discard),
    ),
  );
  const heading = h("h2", { class: "grow", dir: "auto" });
  title.watch((value) => heading.replaceChildren(value));
  /** @type {HTMLElement} */
  const element = h(
    "section",
    { class: "composer" },
    h(
      "header",
      {},
      heading,
      iconButton("minimise", "Minimise", actions.minimise),
      iconButton("expand", "Larger or smaller", actions.resize),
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

  const focus = () => (writing.draft.to.length ? body : to).focus();
  /** Enters what was typed before the window was there. @param {string} typed */
  const type = (typed) => {
    if (!typed) return;
    if (writing.draft.to.length) return body.type(typed);
    to.setRangeText(typed, 0, 0, "end");
    to.dispatchEvent(new InputEvent("input"));
  };
  return { element, title, focus, type, files };
}

/** @returns {Promise<Timing | null>} */
async function usualTiming() {
  const delay = account.value.undo_send_seconds;
  return delay ? { delay } : {};
}

/** @returns {Promise<Timing | null>} null if none was chosen */
async function chosenTiming() {
  const time = await pickTime({ title: "Send later", action: "Schedule" });
  return time && { send_at: time.toISOString() };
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

/** @param {Writing} writing @param {Body} body */
function addressRows(writing, body) {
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
  return { rows: [senderRow(writing, body), to.row, cc.row, bcc.row], to: to.input };
}

/** @param {Writing} writing @param {Body} body */
function senderRow(writing, body) {
  const chosen = (writing.draft.from?.email ?? mailbox.value.address).toLowerCase();
  const addresses = [...new Set([...ownAddresses(), chosen])];
  if (addresses.length === 1 && !sharedId) return null;
  const options = addresses.map((email) => h("option", { selected: email === chosen }, email));
  const select = h("select", {}, ...options);
  let signature = signatureOf(writing.draft.from);
  select.addEventListener("change", () => {
    writing.edit({ from: { name: mailbox.value.name || null, email: select.value } });
    const next = signatureOf(writing.draft.from);
    body.setSignature(signature, next);
    signature = next;
  });
  return line("From", select);
}

/** @param {string} label @param {HTMLElement} control */
function line(label, control) {
  control.id = uniqueId();
  return h("div", { class: "line" }, h("label", { for: control.id }, label), control);
}
