// The "More" menu of one message.

/** @import { Summary } from "../api/types.js" */
/** @import { Card } from "./card.js" */

import { getSource } from "../api/mailbox.js";
import { sharedId } from "../api/page.js";
import { forwardAsAttachment } from "../compose/composer.js";
import { isUnsent } from "../mail/listing.js";
import { h } from "../ui/dom.js";
import { undirected } from "../ui/format.js";
import { menuButton } from "../ui/menu.js";
import { printMessages } from "./printing.js";
import { showSource } from "./source.js";

/** How long a browser may take to begin saving, in milliseconds. */
const SAVING = 60_000;

/** @param {Card} card */
export function moreMenu(card) {
  return menuButton("more", "More for this message", () => {
    const message = card.fullest;
    return [
      !isUnsent(card.summary) && {
        label: "Forward as attachment",
        icon: "attachment",
        right: "send",
        run: () => forwardAsAttachment([message]),
      },
      !sharedId && {
        label: "Filter messages like this",
        icon: "filter",
        run: async () => (await import("../rules/editor.js")).filterLike(message),
      },
      card.sender.blockItem(),
      { label: "Print", icon: "print", run: () => printMessages([message]) },
      { label: "Show original", icon: "source", run: () => showSource(message.id) },
      { label: "Download", icon: "download", run: () => download(message) },
    ];
  });
}

/** Under its subject, where a plain link would save it under its id. @param {Summary} message */
async function download({ id, subject }) {
  const href = URL.createObjectURL(await getSource(id));
  const name = undirected(subject).trim().slice(0, 100).toWellFormed() || "message";
  h("a", { href, download: `${name}.eml` }).click();
  setTimeout(() => URL.revokeObjectURL(href), SAVING);
}
