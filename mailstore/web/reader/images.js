// A message's body, with the choice of loading its images from other hosts.

/** @import { Message } from "../api/types.js" */
/** @import { Sender } from "./sender.js" */

import { allowImages } from "../api/reading.js";
import { needs } from "../mail/rights.js";
import { button } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { toast } from "../ui/toast.js";
import { messageBody } from "./body.js";
import { isForged } from "./sender.js";

/** @param {Message} message @param {Sender} sender */
export function bodyWithImages(message, sender) {
  const remote = message.has_remote_images && sender.standing.value.load_images;
  const body = messageBody(message, remote);
  if (remote || !message.has_remote_images) return [body];

  const load = () => {
    body.closest("article")?.focus();
    body.replaceWith(messageBody(message, true));
    strip.remove();
  };
  const always = async (/** @type {string} */ address) => {
    await allowImages(address);
    load();
    toast(`Images from ${address} will always load. You can change that in Settings.`);
  };
  const isDoubtful = ["spam", "trash"].includes(message.folder) || isForged(message);
  const address = !isDoubtful && sender.address;
  const strip = h(
    "p",
    { class: "strip" },
    icon("image"),
    h("span", { class: "grow" }, "Remote images are hidden, so that the sender cannot track you."),
    button("Load images", load),
    address && button("Always for this sender", () => always(address), needs("organise")),
  );
  return [strip, body];
}
