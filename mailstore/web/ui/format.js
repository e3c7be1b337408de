/** @import { Address } from "../api/types.js" */

const numbers = new Intl.NumberFormat(undefined, { maximumFractionDigits: 1 });
const times = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });
const days = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });
const dates = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });
const moments = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
const months = new Intl.DateTimeFormat(undefined, { month: "short", year: "numeric" });

export const number = numbers.format;

/** @param {number} count @param {string} noun */
export function counted(count, noun) {
  return `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} bytes */
export function size(bytes) {
  const units = ["B", "KB", "MB", "GB", "TB"];
  let value = bytes;
  for (; value >= 999.5 && units.length > 1; value /= 1024) units.shift();
  return `${number(value < 10 ? value : Math.round(value))} ${units[0]}`;
}

/**
 * As short as it can be: the time today, the day this year, else the whole date.
 * @param {string} timestamp
 */
export function shortDate(timestamp) {
  const then = new Date(timestamp);
  const now = new Date();
  if (then.toDateString() === now.toDateString()) return times.format(then);
  return (then.getFullYear() === now.getFullYear() ? days : dates).format(then);
}

/** @param {string} timestamp */
export const fullDate = (timestamp) => moments.format(new Date(timestamp));

/** @param {string} timestamp */
export const month = (timestamp) => months.format(new Date(timestamp));

/** @param {Address | null | undefined} address */
export const nameOf = (address) => address?.name || address?.email || "(unknown)";

/** @param {Address} address */
export const spelled = ({ name, email }) => (name ? `${name} <${email}>` : email);

/**
 * An override of direction could make "gpj.exe" read as a picture, or one address as another.
 * @param {string} text
 */
export const undirected = (text) => text.replace(/\p{Bidi_Control}/gu, "");

/** @param {{subject: string}} mail */
export const subjectOf = ({ subject }) => subject.trim() || "(no subject)";

/**
 * For finding a name without case or accents.
 * @param {string} text
 */
export const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

/** Reads a User-Agent, in which every browser also claims to be older ones. */
export function browserOf(/** @type {string} */ agent) {
  const first = (/** @type {string[]} */ names) => names.find((name) => agent.includes(name));
  const browser = first(["Edg", "Firefox", "Chrome", "Safari"])?.replace("Edg", "Edge");
  const system = first(["Android", "iPhone", "iPad", "Windows", "Mac", "Linux"]);
  return browser && system ? `${browser} on ${system}` : agent || "Unknown program";
}
