/** @import { Address, FileMatch, Snippet } from "../api/types.js" */
/** @import { Listing, Row } from "../mail/listing.js" */
/** @import { Child } from "../ui/dom.js" */

import { isMine } from "../mail/account.js";
import { collectionName, isOutgoing } from "../mail/collections.js";
import { deliveryMark } from "../reader/delivery.js";
import { timerMark } from "../reader/timer.js";
import { hue } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { fullDate, nameOf, number, shortDate, size, spelled, subjectOf } from "../ui/format.js";
import { icon } from "../ui/icons.js";

const MOST_CHIPS = 3;
const LEAD_IN = 6;

/** Whether the first column names recipients in place of senders. @param {Listing} listing */
function showsRecipients({ sort, in: collection }) {
  return sort === "recipient" || (sort !== "sender" && isOutgoing(collection));
}

/**
 * The cells of a row. They have no listeners: the pane reads `data-action` from a click.
 * @param {Row} row
 * @param {Listing} listing
 * @param {boolean} ticked
 */
export function cells(row, listing, ticked) {
  const outgoing = showsRecipients(listing);
  const people = outgoing ? row.to : row.from;
  const { subject, from_name, from_email, files = [] } = row.matches ?? {};
  const sender = outgoing ? null : people[0]?.name ? from_name : from_email;
  return [
    cell("tick", control("tick", "Select", { role: "checkbox", "aria-checked": ticked }, "check")),
    cell("star", control("star", "Star", { "aria-pressed": row.starred }, "starred")),
    cell(
      "who",
      !row.seen && h("span", { class: "hidden" }, "Unread. "),
      outgoing && h("span", { class: "faint" }, "To"),
      h(
        "bdi",
        { title: people.map(spelled).join(", ") },
        ...(sender ? marked(sender) : [names(people, outgoing)]),
      ),
      row.count > 1 && h("span", { class: "count" }, number(row.count)),
      outgoing
        ? control("recipient", "Show all to this recipient", { class: "pivot" }, "pivot")
        : control("sender", "Show all from this sender", { class: "pivot" }, "pivot"),
    ),
    cell(
      "what",
      deliveryMark(row.delivery),
      timerMark(row),
      row.sent_by && sentBy(row.sent_by),
      row.answered && mark("reply", "Answered"),
      h("span", { class: "chips" }, ...chips(row, listing)),
      h("bdi", { class: "subject" }, ...(subject ? marked(subject) : [subjectOf(row)])),
      h("bdi", { class: "preview" }, ...preview(row, files)),
      control("subject", "Show all with this subject", { class: "pivot" }, "pivot"),
    ),
    cell(
      "size",
      row.attached && mark("attachment", "Has attachments"),
      row.size !== undefined && h("span", {}, size(row.size)),
    ),
    cell("date", h("time", { datetime: row.date, title: fullDate(row.date) }, shortDate(row.date))),
  ];
}

/** What stands in for a row that is on its way. */
export function placeholder() {
  return [cell("who", h("span", { class: "hidden" }, "Loading")), cell("what"), cell("date")];
}

/** @param {string} name @param {Child[]} children */
function cell(name, ...children) {
  return h("div", { class: name, role: "gridcell" }, ...children);
}

/**
 * The list is one stop for the Tab key, and each of these has a key of its own.
 * @param {string} action
 * @param {string} label
 * @param {import("../ui/dom.js").Attributes} attributes
 * @param {import("../ui/icons.js").IconName} name
 */
function control(action, label, attributes, name) {
  const common = { type: "button", tabindex: -1, "data-action": action };
  return h("button", { ...common, title: label, "aria-label": label, ...attributes }, icon(name));
}

/** @param {import("../ui/icons.js").IconName} name @param {string} label */
function mark(name, label) {
  return h("span", { class: "mark", role: "img", title: label, "aria-label": label }, icon(name));
}

/** @param {Address[]} people @param {boolean} outgoing */
function names(people, outgoing) {
  if (people.length < 2) return outgoing && !people[0] ? "(nobody)" : nameOf(people[0]);
  const short = (/** @type {Address} */ person) =>
    isMine(person) ? "me" : nameOf(person).split(/[\s,@]/, 1)[0];
  // Isolated one by one, or a right-to-left name would turn the commas around.
  return `\u200e${people.map((person) => `\u2068${short(person)}\u2069`).join(", ")}`;
}

/** @param {string} address of the delegate who sent it */
function sentBy(address) {
  return h(
    "bdi",
    { class: "delivery-mark", title: `Sent by ${address}` },
    `by ${address.split("@")[0]}`,
  );
}

/** The row's tags and, in a list that mixes folders, its folder. */
function chips(/** @type {Row} */ row, /** @type {Listing} */ listing) {
  const folder = listing.threads || row.folders.includes(listing.in) ? [] : row.folders;
  const tags = row.tags.filter((id) => id !== listing.in && collectionName(id));
  const hidden = tags.length - MOST_CHIPS;
  return [
    ...folder.filter((id) => id !== "archive").map((id) => chip(id, false)),
    ...tags.slice(0, MOST_CHIPS).map((id) => chip(id, true)),
    hidden > 0 && h("span", { class: "chip" }, `+${hidden}`),
  ];
}

/** @param {string} id @param {boolean} coloured */
export function chip(id, coloured) {
  const name = collectionName(id);
  return h("bdi", { class: "chip", title: name, "data-hue": coloured ? hue(id) : null }, name);
}

/**
 * The file that matched comes first, with its own words unless the message's text has a match.
 * @param {Row} row
 * @param {FileMatch[]} files
 * @returns {Child[]}
 */
function preview(row, files) {
  const file = files.find(({ snippet }) => snippet) ?? files[0];
  const snippet = (!row.snippet?.ranges.length && file?.snippet) || row.snippet;
  const text = snippet ? excerpt(snippet) : [row.preview];
  if (!file) return text;
  const title = files.map(({ name }) => name.text).join(", ");
  const name = file.name.text ? marked(file.name) : ["Attachment"];
  const others = files.length > 1 && ` +${files.length - 1}`;
  return [h("bdi", { class: "matched-file", title }, ...name, others), " ", ...text];
}

/** A row may have room for only a few words, and the match must be among them. */
function excerpt(/** @type {Snippet} */ snippet) {
  const lead = [...snippet.text].slice(0, Math.max(0, (snippet.ranges[0]?.[0] ?? 0) - LEAD_IN));
  const start = lead.lastIndexOf(" ") + 1;
  return [start > 0 && "…", ...marked(snippet, start)];
}

/** Its ranges count code points, where a string counts UTF-16 units. @param {Snippet} snippet */
function marked({ text, ranges }, done = 0) {
  const points = [...text];
  /** @type {Child[]} */
  const parts = [];
  for (const [start, end] of ranges) {
    parts.push(points.slice(done, start).join(""));
    parts.push(h("mark", {}, points.slice(start, end).join("")));
    done = end;
  }
  return [...parts, points.slice(done).join("")];
}
