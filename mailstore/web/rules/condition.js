// A rule's condition as plain fields, and as the search that they make. Either can be edited.
// A term goes into a field only if that field would write it again, so nothing changes its meaning
// on the way. All other terms stay, as they were typed, in "Has the words".

import { parseAddresses } from "../compose/address-list.js";
import { field } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { checkbox } from "../ui/inputs.js";

const OPERATORS = ["OR", "AND", "NOT"];
/** All that end a phrase in a search, which has no escape. */
const QUOTES = /["“”„«»＂]/g;
const HAS_FILE = "has:attachment";

/** @param {string} text */
function phrase(text) {
  const words = text.replace(QUOTES, " ").trim().replace(/\s+/g, " ");
  const isBare = /^[\p{L}\p{N}@][\p{L}\p{N}@._+*-]*$/u.test(words) && !OPERATORS.includes(words);
  return isBare || !text.trim() ? words : `"${words}"`;
}

/** Any of several, with commas between them. @param {string} text */
function anyOf(text) {
  const all = text.split(/[,;]/).map(phrase).filter(Boolean);
  return all.length > 1 ? `(${all.join(" OR ")})` : all.join();
}

/** A pasted `Baker, Bob <bob@example.org>` is one person, and not every Baker. @param {string} text */
function anyone(text) {
  if (!/<[^<>]+@[^<>]+>/.test(text)) return anyOf(text);
  const addresses = parseAddresses(text).map(({ email }) => email);
  return anyOf(addresses.join());
}

/** @param {string} value */
const unquoted = (value) => value.replaceAll('"', "");

/** @param {string} value */
const listed = (value) => unquoted(value.replace(/^\((.*)\)$/, "$1").replaceAll(" OR ", ", "));

const FIELDS = [
  { label: "From", prefix: "from:", write: anyone, read: listed },
  { label: "To", prefix: "to:", write: anyone, read: listed },
  { label: "Subject has", prefix: "subject:", write: phrase, read: unquoted },
  { label: "Does not have", prefix: "-", write: anyOf, read: listed },
];

/** @param {"from" | "to"} role @param {string[]} addresses */
export const addressTerm = (role, addresses) => `${role}:${anyOf(addresses.join())}`;

/** Splits at the spaces that are outside quotes and brackets. @param {string} q */
function termsOf(q) {
  const terms = [];
  let [term, depth] = ["", 0];
  for (const [piece] of q.matchAll(/"[^"]*"?|./gs)) {
    if ("({".includes(piece)) depth++;
    if (")}".includes(piece)) depth = Math.max(0, depth - 1);
    if (depth || piece.trim()) term += piece;
    else {
      terms.push(term);
      term = "";
    }
  }
  return [...terms, term].filter(Boolean);
}

/** @param {string} first the search to begin with @param {() => void} onChange */
export function conditionFields(first, onChange) {
  const text = () => h("input", { dir: "auto", autocomplete: "off", autocapitalize: "off" });
  const plain = FIELDS.map((kind) => ({ ...kind, input: text() }));
  const words = text();
  const hasFile = checkbox("Has an attachment", false);
  const query = h("input", { class: "query", value: first, required: true, spellcheck: "false" });

  const toQuery = () => {
    const terms = plain.map(({ prefix, write, input }) => {
      const value = write(input.value);
      return value && prefix + value;
    });
    const all = [...terms, hasFile.input.checked && HAS_FILE, words.value.trim()];
    query.value = all.filter(Boolean).join(" ");
  };
  const toFields = () => {
    const terms = termsOf(query.value.replace(QUOTES, '"'));
    /** Takes out the first term that fits, unless an operator binds it to its neighbour. */
    const take = (/** @type {(term: string) => boolean} */ fits) => {
      const isFree = (/** @type {number} */ at) =>
        !OPERATORS.some((operator) => terms[at - 1] === operator || terms[at + 1] === operator);
      const index = terms.findIndex((term, at) => fits(term) && isFree(at));
      return index < 0 ? "" : terms.splice(index, 1).join();
    };
    for (const { prefix, write, read, input } of plain) {
      const valueIn = (/** @type {string} */ term) => read(term.slice(prefix.length));
      input.value = valueIn(
        take((term) => term !== prefix && term === prefix + write(valueIn(term))),
      );
    }
    hasFile.input.checked = Boolean(take((term) => term === HAS_FILE));
    words.value = terms.join(" ");
  };
  toFields();

  const oninput = (/** @type {Event} */ { target }) => {
    (target === query ? toFields : toQuery)();
    onChange();
  };
  const fields = plain.map(({ label, input }) => field(label, input));
  const element = h(
    "fieldset",
    { class: "rule-part", oninput },
    h("legend", {}, "When new mail matches"),
    h("div", { class: "pair" }, ...fields.toSpliced(-1, 0, field("Has the words", words))),
    hasFile.element,
    field("As a search", query),
  );
  return { element, value: () => query.value.trim() };
}
