// What a new message, a reply or a forward starts with. The server's `mime/replies.py` addresses a
// reply by the same rules.

/** @import { Address, Message } from "../api/types.js" */
/** @import { Draft } from "./draft.js" */

import { getOwnAddresses } from "../api/writing.js";
import { linesAsHtml } from "../editor/text.js";
import { isMine, mailbox, signatureOf } from "../mail/account.js";
import { richText } from "../shell/preferences.js";
import { EMPTY } from "./draft.js";
import { bodyAsHtml, signed } from "./layout.js";
import { filesOf, quoteAsHtml, quoteAsText } from "./quotes.js";

/** @typedef {"reply" | "replyAll" | "forward"} Kind */
/** @typedef {(address: Address | null) => boolean} IsOwn */

/** @param {string} [words] to start with @returns {Draft} */
export function newDraft(words = "") {
  const text = words + signed(signatureOf(null));
  return richText.value ? { ...EMPTY, html: bodyAsHtml(text) } : { ...EMPTY, text };
}

/** @param {Kind} kind @param {Message} message @returns {Promise<Draft>} */
export async function responseTo(kind, message) {
  const isOwn = await ownIn(message);
  // Answer from the address by which the other side knows us.
  const author = writtenByMe(message, isOwn) ? message.from : null;
  const mine = [author, ...recipients(message)].find(isOwn);
  const from = mine ? { name: mailbox.value.name || null, email: mine.email } : null;
  const forwarding = kind === "forward";
  const fields = forwarding ? forward(message) : reply(message, kind === "replyAll", isOwn);
  const opening = signed(signatureOf(from));
  // A forward passes on what was received, also for someone who writes plain text.
  const isRich = richText.value || (forwarding && message.html !== null);
  const html = isRich
    ? bodyAsHtml(opening) + linesAsHtml("") + (await quoteAsHtml(message, forwarding))
    : null;
  const text = isRich ? "" : `${opening}\n\n${quoteAsText(message, forwarding)}`;
  return { ...EMPTY, ...fields, from, text, html, attachments: filesOf(message, forwarding, html) };
}

/**
 * Only the server knows who gets the mail for a `+suffix` or an address in a caught domain, and how
 * else an international domain is spelled.
 * @param {Message} message
 * @returns {Promise<IsOwn>}
 */
async function ownIn(message) {
  const named = [message.from, ...message.reply_to, ...recipients(message)];
  const catches = mailbox.value.aliases.some((alias) => alias.startsWith("@"));
  const unclear = (/** @type {Address | null} */ one) =>
    one && !isMine(one) && (catches || /\+|xn--/i.test(one.email));
  if (!named.some(unclear)) return isMine;
  const { items } = await getOwnAddresses(message.id);
  return (address) => address !== null && items.includes(address.email);
}

/**
 * With the one that it was delivered to, which a Bcc or a mailing list leaves unnamed.
 * @param {Message & {headers?: {name: string, value: string}[]}} message
 * @returns {Address[]}
 */
function recipients({ to, cc, headers }) {
  const delivered = headers?.find(({ name }) => name.toLowerCase() === "delivered-to");
  return [...to, ...cc, ...(delivered ? [{ email: delivered.value.trim() }] : [])];
}

/**
 * A contact form writes from one's own address too, and names its visitor in Reply-To.
 * @param {Message} message
 * @param {IsOwn} isOwn
 */
function writtenByMe({ from, to, reply_to, folder }, isOwn) {
  return isOwn(from) && ((folder === "sent" && !to.some(isOwn)) || reply_to.every(isOwn));
}

/** @param {Message} message @param {boolean} toAll @param {IsOwn} isOwn */
function reply(message, toAll, isOwn) {
  const author = message.reply_to.length ? message.reply_to : message.from ? [message.from] : [];
  const addressed = writtenByMe(message, isOwn) ? message.to : author;
  const to = addressed.every(isOwn) ? addressed : addressed.filter((one) => !isOwn(one));
  const others = [...message.to, ...message.cc].filter((address) => !isOwn(address));
  return {
    to: distinct(to),
    cc: toAll ? distinct([...to, ...others]).slice(distinct(to).length) : [],
    subject: /^re:/i.test(message.subject) ? message.subject : `Re: ${message.subject}`,
    reply_to_id: message.id,
  };
}

/** @param {Message} message */
function forward(message) {
  return {
    subject: /^fwd?:/i.test(message.subject) ? message.subject : `Fwd: ${message.subject}`,
    forward_id: message.id,
  };
}

/** @param {Address[]} addresses */
export function distinct(addresses) {
  const alike = Map.groupBy(addresses, ({ email }) => email.toLowerCase());
  return [...alike.values()].flatMap((same) => same.slice(0, 1));
}
