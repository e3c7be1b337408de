// Printing. The reader scrolls, and a browser cuts a frame into pages through its lines. So the
// paper gets a printout instead: a copy of the mail in the page's own flow, which no screen shows.

/** @import { Message, Summary } from "../api/types.js" */

import { url } from "../api/http.js";
import { getMessage } from "../api/mailbox.js";
import { h } from "../ui/dom.js";
import { subjectOf } from "../ui/format.js";
import { report, withProgress } from "../ui/toast.js";
import { messageFrame, pageIn, parsed, shownFrame } from "./frame.js";
import { layOut } from "./printout.js";

/** How long the printer waits for a message's images, in milliseconds. */
const PATIENCE = 5000;
const AT_ONCE = 4;

/** @type {{element: HTMLElement, title: string} | undefined} */
let current;
let preparing = false;

/** @param {() => (Summary | Message)[]} open the messages that the reader has open */
export function listenToPrinting(open) {
  addEventListener("keydown", (event) => {
    const { key, ctrlKey, metaKey, shiftKey, altKey } = event;
    if (key.toLowerCase() !== "p" || !(ctrlKey || metaKey) || shiftKey || altKey) return;
    if (!open().length || document.querySelector("dialog[open]")) return;
    event.preventDefault();
    printMessages(open());
  });
  // The browser's menu does not wait. A message that was never unfolded is printed as its text.
  addEventListener("beforeprint", () => {
    if (current || !open().length || document.querySelector("dialog[open]")) return;
    put(open().map((mail) => ({ message: wholeAtOnce(mail), page: pageIn(shownFrame(mail.id)) })));
  });
  addEventListener("afterprint", clear);
}

/** Prints messages whole, folded or not. @param {(Summary | Message)[]} messages */
export async function printMessages(messages) {
  if (preparing || !messages.length) return;
  preparing = true;
  const offstage = h("div", { class: "offstage", inert: true });
  document.body.append(offstage);
  try {
    const copies = await withProgress("Preparing to print…", async (advance) => {
      const ready = [];
      while (ready.length < messages.length) {
        const some = messages.slice(ready.length, ready.length + AT_ONCE);
        ready.push(...(await Promise.all(some.map((mail) => gather(mail, offstage)))));
        advance({ done: ready.length, total: messages.length });
      }
      return ready;
    });
    put(copies);
    print();
  } catch (error) {
    if (!report(error)) throw error;
  } finally {
    offstage.remove();
    preparing = false;
  }
}

/**
 * A message with its HTML. Remote images are in that only if the reader shows them.
 * @param {Summary | Message} mail
 * @param {HTMLElement} offstage
 */
async function gather(mail, offstage) {
  const message = "text" in mail ? mail : await getMessage(mail.id);
  if (message.html === null) return { message, page: null };
  const page =
    pageIn(shownFrame(mail.id)) ??
    (await parsed(offstage.appendChild(messageFrame(mail.id, false))));
  const frame = page?.defaultView?.frameElement;
  if (frame && page.readyState !== "complete") {
    await new Promise((resolve) => {
      frame.addEventListener("load", resolve);
      setTimeout(resolve, PATIENCE);
    });
  }
  return { message, page };
}

/** The message, or only its summary if the server is away. @param {Summary | Message} mail */
function wholeAtOnce(mail) {
  if ("text" in mail) return mail;
  const request = new XMLHttpRequest();
  request.open("GET", url(`/messages/${encodeURIComponent(mail.id)}`), false);
  try {
    request.send();
  } catch {
    return mail;
  }
  return request.status === 200 ? /** @type {Message} */ (JSON.parse(request.responseText)) : mail;
}

/** @param {import("./printout.js").Copy[]} copies */
function put(copies) {
  clear();
  const subject = subjectOf(copies[0]?.message ?? { subject: "" });
  current = { element: layOut(subject, copies), title: document.title };
  // It heads each page, and names a PDF.
  document.title = subject;
  // A phone's browser may never say that it is done, and the next print may be of other mail.
  addEventListener("pointerdown", clear, { once: true });
}

function clear() {
  if (!current) return;
  current.element.remove();
  document.title = current.title;
  current = undefined;
}
