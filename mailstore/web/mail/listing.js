// A list as the server knows it, and its rows. Messages and conversations become one kind of row
// here, so that nothing after this needs to tell them apart.

/** @import { Address, Change, Conversation, Delivery, Matches, Order, Page, Snippet, Sort, Summary } from "../api/types.js" */
/** @import { Place } from "./place.js" */

import { request } from "../api/http.js";
import { tz } from "../api/mailbox.js";
import { conversations } from "../shell/preferences.js";
import { collections, isBin, isOutgoing } from "./collections.js";

const IDS_LIMIT = 200;

/** @typedef {{in: string, sort: Sort, order: Order, q: string, threads: boolean}} Listing */

/**
 * @typedef {object} Row
 * @property {string} id
 * @property {string} thread
 * @property {string} subject
 * @property {string} preview
 * @property {Address[]} from
 * @property {Address[]} to
 * @property {number} count
 * @property {boolean} seen
 * @property {boolean} starred
 * @property {boolean} answered
 * @property {boolean} attached
 * @property {string[]} folders
 * @property {string[]} tags
 * @property {string} date the one that places it in its list
 * @property {string} [send_at]
 * @property {string} [snoozed_until]
 * @property {string} [woke_at]
 * @property {number} [size]
 * @property {string} [draft]
 * @property {string} [sent_by]
 * @property {Snippet} [snippet]
 * @property {Matches} [matches]
 * @property {Delivery} [delivery]
 * @property {string} [state] that of the page that it came in
 */

/**
 * Conversations exist only by date. What one looks for in Drafts, in Sent and in a search (the
 * draft, the recipient, the snippet) belongs to a message.
 * @param {Place} place
 * @returns {Listing}
 */
export function listingOf({ collection, sort, order, q }) {
  const threads = conversations.value && sort === "date" && !q && !isOutgoing(collection);
  return { in: collection, sort, order, q, threads };
}

/**
 * @param {Listing} listing
 * @param {Record<string, string | number>} where `limit`, and `position`, `anchor`, `seek` or `ids`
 * @returns {Promise<Page<Row>>}
 */
export async function getRows({ threads, sort, ...listing }, where) {
  const query = { ...listing, ...where, tz };
  const page = await (threads
    ? request("GET", "/threads", { query })
    : request("GET", "/messages", { query: { ...query, sort } }));
  /** @type {Row[]} */
  const rows = page.items.map(threads ? conversationRow : messageRow);
  // A search leaves mail that is back from a snooze at its own date.
  const dateOf = (/** @type {Row} */ row) => (!listing.q && row.woke_at) || row.date;
  return { ...page, items: rows.map((row) => ({ ...row, date: dateOf(row), state: page.state })) };
}

/**
 * Those that still exist and, of conversations, are still in the collection.
 * @param {Listing} listing
 * @param {string[]} ids
 */
export async function getRowsById(listing, ids) {
  const rows = [];
  for (let start = 0; start < ids.length; start += IDS_LIMIT) {
    const some = ids.slice(start, start + IDS_LIMIT).join();
    rows.push(...(await getRows(listing, { ids: some, q: "" })).items);
  }
  return rows;
}

/** @param {Summary} message @returns {Row} */
export function messageRow(message) {
  return {
    ...common(message),
    thread: message.thread_id,
    from: message.from ? [message.from] : [],
    to: message.to,
    count: 1,
    seen: message.seen,
    answered: message.answered,
    folders: [message.folder],
    size: message.size,
    draft: draftOf(message),
    sent_by: message.sent_by,
    snippet: message.snippet,
    matches: message.matches,
    delivery: message.delivery,
  };
}

/** An imported draft has no id of its own yet. @param {Summary} message */
export function draftOf({ id, folder, draft_id }) {
  return folder === "drafts" ? (draft_id ?? id) : undefined;
}

/** A draft, or a message that is scheduled. @param {Summary} message */
export const isUnsent = (message) => Boolean(draftOf(message) || message.send_at);

/** @param {Conversation} conversation @returns {Row} */
function conversationRow(conversation) {
  return {
    ...common(conversation),
    thread: conversation.id,
    from: conversation.participants,
    to: [],
    count: conversation.count,
    seen: conversation.unread === 0,
    answered: false,
    folders: conversation.folders,
  };
}

/** @param {Summary | Conversation} item */
function common(item) {
  const { id, subject, preview, starred, tags, send_at, snoozed_until, woke_at } = item;
  const times = { date: item.received_at, send_at, snoozed_until, woke_at };
  return { id, subject, preview, starred, tags, attached: item.has_attachments, ...times };
}

/**
 * Whether the server lists this row in a collection.
 * @param {Row} row
 * @param {string} collection
 */
export function isIn(row, collection) {
  if (collections.value.get(collection)?.kind === "folder") return row.folders.includes(collection);
  if (row.folders.every(isBin)) return false;
  if (collection === "starred") return row.starred;
  return collection === "all" || row.tags.includes(collection);
}

/**
 * What a change will make of a row, to show until the server has spoken: null if it leaves.
 * @param {Row} row
 * @param {Change} change
 * @param {Listing} listing
 * @returns {Row | null}
 */
export function foreseen(row, change, listing) {
  const { seen = row.seen, starred = row.starred, add_tags = [], remove_tags = [] } = change;
  const tags = [...new Set([...row.tags, ...add_tags])].filter((id) => !remove_tags.includes(id));
  const folders = change.folder ? [change.folder] : row.folders;
  const next = { ...row, seen, starred, tags, folders };
  // Only the server knows what a search matches.
  if (listing.q) return next;
  return !change.restore && isIn(next, listing.in) ? next : null;
}
