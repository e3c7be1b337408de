// When an event takes place, in words, and in the reader's time zone.

/** @import { Invitation } from "../api/reading.js" */

import { counted } from "../ui/format.js";

const DAY = 86_400_000;
/** @type {Intl.DateTimeFormatOptions} */
const DATE = { weekday: "short", year: "numeric", month: "short", day: "numeric" };
/** @type {Record<string, string>} */
const UNITS = { HOURLY: "hour", DAILY: "day", WEEKLY: "week", MONTHLY: "month", YEARLY: "year" };
/** @type {Record<string, string>} */
const PLACES = { 1: "first", 2: "second", 3: "third", 4: "fourth", 5: "fifth", "-1": "last" };
const WEEKDAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
const UNDERSTOOD = /^(FREQ|INTERVAL|COUNT|UNTIL|WKST|BY(DAY|MONTHDAY|MONTH|SETPOS))$/;

const inWords = new Intl.ListFormat("en-GB");

/**
 * A whole day is the same day everywhere. `Date` reads it as UTC, so it is written as UTC too.
 * @param {boolean} all_day
 * @param {Intl.DateTimeFormatOptions} options
 */
const format = (all_day, options) =>
  new Intl.DateTimeFormat(undefined, { ...options, timeZone: all_day ? "UTC" : undefined });

/** For the leaf of a calendar. @param {Invitation} event @param {string} start */
export function monthAndDay({ all_day }, start) {
  const date = new Date(start);
  const day = all_day ? date.getUTCDate() : date.getDate();
  return { month: format(all_day, { month: "short" }).format(date), day: String(day) };
}

/** @param {Invitation} event @param {string} start */
export function period({ end, all_day }, start) {
  const first = Date.parse(start);
  const last = Math.max(first, end ? Date.parse(end) - (all_day ? DAY : 0) : first);
  if (all_day) return `${format(true, DATE).formatRange(first, last)}, all day`;
  const timeZoneName = start.endsWith("Z") ? "short" : undefined;
  const times = format(false, { ...DATE, hour: "numeric", minute: "2-digit", timeZoneName });
  return times.formatRange(first, last);
}

/** Its rule (RFC 5545 section 3.3.10), as far as that can be said exactly. @param {Invitation} event */
export function repetition(event) {
  if (event.recurrence_id) return "One occurrence of a series";
  if (!event.recurrence) return null;
  const parts = event.recurrence.toUpperCase().split(";").filter(Boolean);
  /** @type {Record<string, string | undefined>} */
  const rule = Object.fromEntries(parts.map((part) => part.split("=")));
  const unit = UNITS[rule.FREQ ?? ""];
  const days = daysOf(rule);
  if (!unit || days === null || !Object.keys(rule).every((name) => UNDERSTOOD.test(name)))
    return "It repeats. The calendar file has the dates.";
  const interval = Number(rule.INTERVAL) > 1 ? counted(Number(rule.INTERVAL), unit) : unit;
  const theirs = days && fallsOnAnotherDay(event) ? " (in the organiser’s time zone)" : "";
  return `Every ${interval}${days}${theirs}${endOf(rule)}`;
}

/** Null if they cannot be said. @param {Record<string, string | undefined>} rule */
function daysOf({ BYDAY, BYMONTHDAY, BYMONTH, BYSETPOS }) {
  if (BYDAY && BYMONTHDAY) return null;
  if (BYSETPOS && !/^[A-Z]{2}$/.test(BYDAY ?? "")) return null;
  const days = BYDAY?.split(",").map((day) => weekday((BYSETPOS ?? "") + day));
  const named = days ?? BYMONTHDAY?.split(",").map(dayOfMonth) ?? [];
  const months = BYMONTH?.split(",").map(monthName) ?? [];
  if ([...named, ...months].includes("")) return null;
  const on = BYDAY === "MO,TU,WE,TH,FR" ? "weekdays" : inWords.format(named);
  return (on && ` on ${on}`) + (months.length ? ` in ${inWords.format(months)}` : "");
}

/** @param {string} code such as MO or -1FR */
function weekday(code) {
  const name = WEEKDAYS.find((day) => day.slice(0, 2).toUpperCase() === code.slice(-2));
  if (code.length === 2) return name ?? "";
  const place = PLACES[Number(code.slice(0, -2))];
  return name && place ? `the ${place} ${name}` : "";
}

/** @param {string} day */
function dayOfMonth(day) {
  if (day === "-1") return "the last day";
  return Number(day) > 0 ? `day ${Number(day)}` : "";
}

/** @param {string} month */
function monthName(month) {
  if (!/^(0?[1-9]|1[0-2])$/.test(month)) return "";
  return new Date(2000, Number(month) - 1).toLocaleString("en", { month: "long" });
}

/** @param {Record<string, string | undefined>} rule */
function endOf({ COUNT, UNTIL = "" }) {
  if (Number(COUNT) > 0) return `, ${counted(Number(COUNT), "time")}`;
  const written = UNTIL.replace(/^(\d{4})(\d\d)/, "$1-$2-").replace(/T(\d\d)(\d\d)/, "T$1:$2:");
  const last = Date.parse(written);
  if (Number.isNaN(last)) return "";
  return `, until ${format(!UNTIL.includes("T"), { dateStyle: "medium" }).format(last)}`;
}

/** The days of a rule are those of the event's own zone. @param {Invitation} event */
function fallsOnAnotherDay({ start, time_zone }) {
  if (!start?.endsWith("Z")) return false;
  const date = new Date(start);
  const timeZone = time_zone ?? "UTC";
  try {
    return date.toLocaleDateString("en", { timeZone }) !== date.toLocaleDateString("en");
  } catch {
    return true; // the browser does not know that zone
  }
}
