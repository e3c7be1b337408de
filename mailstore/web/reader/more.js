// The "More" menu of one message.

/** @import { Card } from "./card.js" */

import { sharedId } from "../api/page.js";
import { menuButton } from "../ui/menu.js";
import { showSource } from "./source.js";

/** @param {Card} card */
export function moreMenu(card) {
  return menuButton("more", "More for this message", () => {
    const message = card.fullest;
    return [
      !sharedId && {
        label: "Filter messages like this",
        icon: "pivot",
        run: async () => (await import("../rules/editor.js")).filterLike(message),
      },
      { label: "Show original", icon: "source", run: () => showSource(message.id) },
    ];
  });
}
