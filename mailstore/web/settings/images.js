// The senders whose remote images load unasked.

import { getImageSenders, hideImages } from "../api/reading.js";
import { button } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { entry, liveList, section } from "./parts.js";

const ADVICE =
  "Choose “Always for this sender” in a message to load that sender’s images unasked. " +
  "They stay hidden in Spam and Trash, and in mail that may be forged.";

export async function imagesSection() {
  const { element, reload } = liveList(async () => (await getImageSenders()).items.map(row));
  /** @param {string} sender @returns {HTMLElement} */
  const row = (sender) => {
    const remove = async () => {
      await hideImages(sender, { mailbox: "" });
      await reload();
      advice.focus();
    };
    return entry(sender, [], button("Remove", remove, { "aria-label": `Remove ${sender}` }));
  };
  const advice = h("p", { class: "hint", tabindex: -1 }, ADVICE);
  await reload();
  return section("Remote images", advice, element);
}
