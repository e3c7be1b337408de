// A message's body, with the choice of loading its images from other hosts.

/** @import { Message } from "../api/types.js" */
/** @import { Child } from "../ui/dom.js" */
/** @import { Sender } from "./sender.js" */

import { allowImages } from "../api/reading.js";
import { needs } from "../mail/rights.js";
import { button } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { toast } from "../ui/toast.js";
import { messageBody } from "./body.js";
import { htmlBody, pageIn } from "./frame.js";
import { isForged } from "./sender.js";

/** @param {Message} message @param {Sender} sender */
export function bodyWithImages(message, sender) {
  const remote = message.has_remote_images && sender.standing.value.load_images;
  const body = messageBody(message, remote);
  if (remote || !message.has_remote_images) return [body];

  const once = () => load(body, messageBody(message, true), strip);
  const always = async (/** @type {string} */ address) => {
    await allowImages(address);
    once();
    toast(`Images from ${address} will always load. You can change that in Settings.`);
  };
  const isDoubtful = ["spam", "trash"].includes(message.folder) || isForged(message);
  const address = !isDoubtful && sender.address;
  const strip = offer(
    once,
    address && button("Always for this sender", () => always(address), needs("organise")),
  );
  return [strip, body];
}

/**
 * The HTML of an attached message. Only its document tells whether images were left out.
 * @param {string} id
 * @param {string} attachment
 */
export function attachedBodyWithImages(id, attachment) {
  const body = htmlBody(id, false, attachment);
  const strip = offer(() => load(body, htmlBody(id, true, attachment), strip));
  const frame = body.querySelector("iframe");
  frame?.addEventListener("load", () => {
    if (pageIn(frame)?.querySelector("img:not([src])")) body.before(strip);
  });
  return body;
}

/** @param {() => void} onLoad @param {Child} [more] */
function offer(onLoad, more) {
  return h(
    "p",
    { class: "strip" },
    icon("image"),
    h("span", { class: "grow" }, "Remote images are hidden, so that the sender cannot track you."),
    button("Load images", onLoad),
    more,
  );
}

/** @param {Element} body @param {Element} withImages @param {Element} strip */
function load(body, withImages, strip) {
  body.closest("article")?.focus();
  body.replaceWith(withImages);
  strip.remove();
}
