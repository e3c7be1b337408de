// The jump box: it asks for a date, some letters or a size, whichever the list is sorted by.

/** @import { Sort } from "../api/types.js" */
/** @import { Listing } from "../mail/listing.js" */

import { Problem } from "../api/http.js";
import { getRows } from "../mail/listing.js";
import { field } from "../ui/controls.js";
import { ask } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { toast } from "../ui/toast.js";
import { list } from "./list.js";
import { isoPeriod, readPeriod, spelledPeriod } from "./typed-dates.js";

const DATES = "2019, Mar 2019, 12 March 2019 or yesterday";
const SIZES = "200 KB or 5 MB";
const ROW_HINT = "Or a row by its number, such as #61204.";

/** @type {Record<Sort, [label: string, example: string]>} */
const PROMPTS = {
  date: ["Date", DATES],
  sender: ["Sender", "The first letters of a name"],
  recipient: ["Recipient", "The first letters of a name"],
  subject: ["Subject", "Its first letters"],
  size: ["Size", SIZES],
};

export async function askWhereToJump() {
  const listing = list.rows?.listing;
  if (!listing) return;
  const [label, placeholder] = PROMPTS[listing.sort];
  const input = h("input", { placeholder, required: true, autocomplete: "off", maxlength: 200 });
  const hint = h("p", { class: "hint", "aria-live": "polite" }, ROW_HINT);
  input.addEventListener("input", () => {
    const period =
      listing.sort === "date" && rowIn(input.value) === null && readPeriod(input.value);
    hint.textContent = period ? `Goes to ${spelledPeriod(period)}.` : ROW_HINT;
  });
  const submit = () => rowIn(input.value) ?? positionOf(input.value.trim(), listing);
  const position = await ask(
    { title: "Jump to", action: "Jump", submit },
    field(label, input),
    hint,
  );
  if (position === undefined) return;
  list.scroller.place(position);
  list.select(position);
  list.scroller.element.focus();
}

/** The position that "#61,204" names. @param {string} text */
function rowIn(text) {
  return /^\s*#\s*\d[\d\s,.]*$/.test(text) ? Number(text.replace(/\D/g, "")) - 1 : null;
}

/** @param {string} text @param {Listing} listing */
async function positionOf(text, listing) {
  const find = (/** @type {string} */ seek) => getRows(listing, { seek, limit: 1 });
  if (listing.sort === "size") return (await find(sizeIn(text))).position;
  if (listing.sort === "date") {
    const period = readPeriod(text);
    if (!period) throw refusal(`“${text}” is not a date. Try ${DATES}.`);
    const { position, seek_matched } = await find(isoPeriod(period));
    if (!seek_matched) toast(`This list has no mail from ${spelledPeriod(period)}.`);
    return position;
  }
  const { position, seek_matched } = await find(text);
  if (!seek_matched) throw refusal(`No ${listing.sort} in this list begins with “${text}”.`);
  return position;
}

/** A comma before three digits parts thousands, and any other is a decimal one. @param {string} text */
function sizeIn(text) {
  const size = text.replace(/\s|,(?=\d{3}(?!\d))/g, "").replace(",", ".");
  if (/^\d{1,15}(\.\d{1,6})?([kmg]i?)?b?$/i.test(size)) return size;
  throw refusal(`“${text}” is not a size. Try ${SIZES}.`);
}

/** @param {string} message */
function refusal(message) {
  return new Problem("invalid_request", message);
}
