// Reading addresses as people type and paste them: from a mail app, a spreadsheet or a web page.
// Whatever is not understood comes back as an `email` that is not deliverable, so it is marked and
// nobody is left out unseen.

/** @import { Address } from "../api/types.js" */

import { isDeliverable } from "./draft.js";

/** Copied along with text, and never meant. The joiners are left, since some scripts need them. */
const INVISIBLE = /(?!\s)\p{Cc}|[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]/gu;
const LINE_BREAK = /[\r\n\v\f\u2028\u2029]+/;
const LEAD_IN = /^\s*(?:(?:to|cc|bcc|from):|[-*•] )/i;
const COLUMN_TITLE = /^"?e-?mail(?: address(?:es)?)?"?$/i;
const QUOTED = String.raw`"(?:\\.|[^"\\])*"|“[^”]*”|(?<!\S)'[^'@]*'(?= <)`;
const ENTRY = new RegExp(String.raw`(?:${QUOTED}|<[^<>]*>|\([^()@]*\)|[^,;])+[,;]?`, "g");
const QUOTES = /^(?:"(.*)"|'(.*)'|[“„](.*)[”“]|‘(.*)’)$/;

/** @param {string} text @returns {Address[]} */
export function parseAddresses(text) {
  const tidy = text
    .replace(INVISIBLE, "")
    .replace(/\p{Zs}+/gu, " ")
    .replace(/[，、]/g, ",")
    .replaceAll("；", ";");
  const lines = tidy.split(LINE_BREAK).filter((line) => line.trim());
  const rows = lines.map((line) => line.replace(LEAD_IN, "").split("\t"));
  const [first = [], second] = rows;
  const hasTitles =
    second && !first.join().includes("@") && first.some((cell) => COLUMN_TITLE.test(cell.trim()));
  return rows.slice(hasTitles ? 1 : 0).flatMap(inRow);
}

/** @param {string[]} row a line, or a spreadsheet's cells @returns {Address[]} */
function inRow(row) {
  const cells = row.map((cell) => cell.trim()).filter(Boolean);
  const found = cells.filter((cell) => cell.includes("@")).flatMap(inList);
  if (!found.length) return inList(cells.join(" "));
  // Of several columns, any might be a note that the recipients must not see.
  const [name, ...others] = cells.filter((cell) => !cell.includes("@"));
  const isNamed = name && !others.length && found.length === 1 && isName(name);
  return isNamed ? found.map((one) => ({ ...one, name: one.name ?? unquoted(name) })) : found;
}

/** @param {string} line @returns {Address[]} */
function inList(line) {
  /** @type {string[]} */
  const entries = [];
  const hasSemicolons = line.includes(";");
  for (const entry of line.match(ENTRY) ?? []) {
    const continues = isSplitName(entries.at(-1) ?? "", entry, hasSemicolons);
    entries.push(continues ? entries.pop() + entry : entry);
  }
  return entries.map((entry) => entry.replace(/[,;]$/, "").trim()).flatMap(inEntry);
}

/**
 * Outlook writes `Baker, Bob <…>` without quotes. But in `Ann Lee, Bob Baker <…>` Ann is someone
 * whose address is missing, unless semicolons show that commas divide nobody.
 * @param {string} before
 * @param {string} entry
 * @param {boolean} hasSemicolons
 */
function isSplitName(before, entry, hasSemicolons) {
  const [, rest] = /^([^<@"]+)<.*>/.exec(entry) ?? [];
  if (!before.endsWith(",") || !isName(before) || !rest?.trim()) return false;
  return hasSemicolons || [before, rest].some((part) => !part.trim().includes(" "));
}

/** Not an address that is half typed or mistyped. @param {string} text */
const isName = (text) => /[\p{Lu}\p{Lo}]/u.test(text) && !/[@<>]|\w\.\w\w/.test(text);

/** @param {string} entry @returns {Address[]} */
function inEntry(entry) {
  const text = withoutOwnLink(entry);
  const named = withName(unquoted(text)) ?? withName(text);
  if (named) return [named];
  const words = text.split(" ").filter(Boolean);
  const bare = words.map((word) => ({ email: emailIn(word) }));
  return bare.every(isDeliverable) ? bare : [{ email: entry }];
}

/** Outlook turns a link into `bo@example.org<mailto:bo@example.org>`. @param {string} entry */
function withoutOwnLink(entry) {
  return entry.replace(/ ?<mailto:([^<>]+)>/i, (link, email, at) =>
    entry.slice(0, at).toLowerCase().endsWith(email.toLowerCase()) ? "" : link,
  );
}

/** @param {string} text @returns {Address | null} */
function withName(text) {
  const [, before, inside] =
    /^("(?:\\.|[^"\\])*" ?|[^<]*)<([^<>]*)>\.?$/.exec(text) ??
    /^([^[]*)\[([^[\]]*@[^[\]]*)\]$/.exec(text) ??
    /^([^(]*)\(([^()]*@[^()]*)\)$/.exec(text) ??
    /^("[^"@]*") (\S+@\S+)$/.exec(text) ??
    [];
  const [, first, comment] = /^([^ @]+@\S+) \(([^()@]*)\)$/.exec(text) ?? [];
  const [name, email] = [(before ?? comment ?? "").trim(), emailIn(inside ?? first ?? "")];
  if (!email || namesAnother(name, email)) return null;
  return { name: unquoted(name) || null, email };
}

/** Without the quotes, the scheme or the full stop that it came in. @param {string} word */
function emailIn(word) {
  const text = unquoted(word.trim().replace(/(?<=@.*)\.$/, "")).replace(/^<(.*)>$/, "$1");
  const [, link] = /^mailto:([^?]*)(?:\?(?!(?:.*&)?(?:to|cc|bcc)=).*)?$/i.exec(text) ?? [];
  return link === undefined ? text : percentDecoded(link);
}

/** A `%` that begins no escape stays, and so does `+`. @param {string} text */
export const percentDecoded = (text) =>
  new URLSearchParams(`text=${text.replace(/[+&]/g, encodeURIComponent)}`).get("text") ?? "";

/** @param {string} text @returns {string} */
function unquoted(text) {
  const inside = QUOTES.exec(text)?.slice(1).join("");
  return inside === undefined ? text : unquoted(inside.replace(/\\(["\\])/g, "$1").trim());
}

/**
 * In `ann@example.org Bo <bo@example.org>` a comma is missing, and Ann is no part of Bo's name.
 * @param {string} name
 * @param {string} email
 */
function namesAnother(name, email) {
  const words = name.replace(new RegExp(QUOTED, "g"), " ").split(" ").map(emailIn);
  const isOther = (/** @type {string} */ word) => word.toLowerCase() !== email.toLowerCase();
  return words.some((word) => isDeliverable({ email: word }) && isOther(word));
}
