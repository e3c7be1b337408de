// Reads a year, a month or a day as people type it, in the browser's language or in English.

import { folded } from "../ui/format.js";

/** Months count from 1. @typedef {{year: number, month?: number, day?: number}} Period */

/** @param {Intl.DateTimeFormatOptions} options @param {string} [locale] */
const format = (options, locale) =>
  new Intl.DateTimeFormat(locale, { ...options, calendar: "gregory" });

/** @param {string} text */
const wordsOf = (text) => folded(text).match(/\p{L}+/gu) ?? [];

const LOCALES = [undefined, "en"];
const SOME_DAY = new Date(2019, 2, 14);

/** For each language, each month's names. Many have another form of a name after a day. */
const MONTHS = LOCALES.map((locale) => {
  const formats = /** @type {const} */ (["long", "short"]).flatMap((month) => [
    format({ month }, locale),
    format({ month, day: "numeric" }, locale),
  ]);
  return Array.from({ length: 12 }, (_, month) =>
    formats
      .flatMap((one) => one.formatToParts(new Date(2019, month, 14)))
      .filter(({ type, value }) => type === "month" && !/\p{N}/u.test(value))
      .flatMap(({ value }) => wordsOf(value).slice(-1)),
  );
});

/** What a date may hold besides a month's name: "the 12th of", "de", "年". */
const FILLERS = new Set([
  ...["the", "of", "st", "nd", "rd", "th", "er"],
  ...wordsOf(format({ dateStyle: "long" }).format(SOME_DAY)),
]);

const DAY_FIRST =
  format({ month: "numeric", day: "numeric" })
    .formatToParts(SOME_DAY)
    .find(({ type }) => type !== "literal")?.type === "day";

const DIGITS = Array.from({ length: 10 }, (_, digit) => digit.toLocaleString());

/**
 * A date without a year is the latest that has come.
 * @param {string} text
 * @returns {Period | null}
 */
export function readPeriod(text) {
  const now = new Date();
  const period = relative(text, now) ?? absolute(text, now);
  return period && exists(period) ? period : null;
}

/** As the API's `seek` takes it. @param {Period} period */
export function isoPeriod({ year, month, day }) {
  return [String(year).padStart(4, "0"), month, day].filter(Boolean).join("-");
}

/** @param {Period} period */
export function spelledPeriod(period) {
  const month = period.month ? "long" : undefined;
  const day = period.day ? "numeric" : undefined;
  return format({ year: "numeric", month, day }).format(startOf(period));
}

/** "Yesterday", "last month" and their kind. @param {string} text @param {Date} now */
function relative(text, now) {
  const typed = folded(text).replace(/[^\p{L}\p{N}]/gu, "");
  /** @param {Intl.RelativeTimeFormatUnit} unit */
  const ago = (unit) =>
    [0, 1, 2].find((count) =>
      LOCALES.some((locale) => {
        const phrase = new Intl.RelativeTimeFormat(locale, { numeric: "auto" });
        return folded(phrase.format(-count, unit)).replace(/[^\p{L}\p{N}]/gu, "") === typed;
      }),
    );
  const [days, months, years] = [ago("day"), ago("month"), ago("year")];
  if (years !== undefined) return { year: now.getFullYear() - years };
  if (days === undefined && months === undefined) return null;
  const date = days === undefined ? 1 : now.getDate() - days;
  const then = new Date(now.getFullYear(), now.getMonth() - (months ?? 0), date);
  const day = days === undefined ? undefined : then.getDate();
  return { year: then.getFullYear(), month: then.getMonth() + 1, day };
}

/** @param {string} text @param {Date} now @returns {Period | null} */
function absolute(text, now) {
  const words = wordsOf(text);
  const named = words.map(monthNamed).filter(Boolean);
  if (named.length > 1 || words.some((word) => !monthNamed(word) && !FILLERS.has(word)))
    return null;

  const plain = folded(text).replace(/\p{Nd}/gu, (char) =>
    DIGITS.includes(char) ? String(DIGITS.indexOf(char)) : char,
  );
  const runs = plain.match(/\d+/g) ?? [];
  const numbers = runs.map(Number);
  const yearAt = runs.findIndex((run) => run.length === 4);
  let year = yearAt < 0 ? undefined : numbers.splice(yearAt, 1)[0];
  if (year === undefined && numbers.length + named.length === 3) {
    year = 2000 + (numbers.pop() ?? 0);
    if (year > now.getFullYear() + 1) year -= 100;
  }

  const parts = [...named, ...numbers];
  if (parts.length > 2) return null;
  const [first = 0, second = 0] = parts;
  // After a year comes the month. Otherwise the language decides, unless only one order can be.
  const mayTurn = parts.length === 2 && !named.length && yearAt !== 0;
  const [month, day] =
    mayTurn && second <= 12 && (DAY_FIRST || first > 12) ? parts.reverse() : parts;
  if (year !== undefined) return { year, month, day };
  if (!named.length && parts.length < 2) return null;
  const period = { year: now.getFullYear(), month, day };
  return startOf(period) > now ? { ...period, year: period.year - 1 } : period;
}

/** @param {string} word a month's name or the start of one @returns {number} 0 if it is neither */
function monthNamed(word) {
  const fits = (/** @type {string} */ name) =>
    name === word || (word.length >= 3 && name.startsWith(word));
  for (const months of MONTHS) {
    const [month, another] = months.flatMap((names, index) => (names.some(fits) ? index + 1 : []));
    if (month && !another) return month;
  }
  return 0;
}

/** @param {Period} period */
function exists(period) {
  const { year, month = 1, day = 1 } = period;
  const start = startOf(period);
  return year >= 1000 && year < 9999 && start.getMonth() + 1 === month && start.getDate() === day;
}

/** @param {Period} period */
function startOf({ year, month = 1, day = 1 }) {
  return new Date(year, month - 1, day);
}
