/** @import { Message } from "../api/types.js" */

import { htmlBody } from "./frame.js";
import { isReply } from "./quotes.js";
import { textBody } from "./text.js";

/**
 * What a message says. If it is a reply, what it answers is folded away.
 * @param {Message} message
 * @param {boolean} remote whether to load images from other hosts
 */
export function messageBody(message, remote) {
  const reply = isReply(message);
  if (message.html === null) return textBody(message.text, reply);
  return htmlBody(message.id, remote, undefined, reply);
}
