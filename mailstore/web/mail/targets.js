// What an action is done to: mail as it was shown when the user chose it.

/** @import { Row } from "./listing.js" */

import { list } from "../list/list.js";
import { isReading, openId } from "../list/navigation.js";
import { selection, tickedCount } from "../list/selection.js";
import { Signal } from "../signal.js";
import { counted } from "../ui/format.js";

/**
 * The rows of a ticked list that the page does not name one by one.
 * @typedef {object} Rest
 * @property {string} state when the list was ticked
 * @property {string} [asOf] of a search whose results change with time
 * @property {string[]} except ids of rows
 * @property {number} count
 * @property {boolean} exact if not, `count` is an upper bound
 */

/**
 * @typedef {object} Target
 * @property {boolean} threads whether the rows are conversations
 * @property {Row[]} rows
 * @property {Row[]} [messages] those of the one conversation, if they are on screen
 * @property {Rest} [rest]
 * @property {boolean} [all] whether it was chosen with "Select all"
 * @property {boolean} [whole] whether it is every row of its list
 * @property {string} [only] a folder: the mail of these rows that is in another is left alone
 * @property {string} in the collection that they were chosen in
 * @property {string} q
 */

/** What the reader shows. @type {Signal<Target | null>} */
export const reading = new Signal(/** @type {Target | null} */ (null));

/** @param {Row[]} rows @returns {Target} */
export function rowTarget(...rows) {
  const { threads = false, in: collection = "all", q = "" } = list.rows?.listing ?? {};
  return { threads, rows, in: collection, q };
}

/** @returns {Target | null} */
export function tickedTarget() {
  if (!tickedCount() || !list.rows) return null;
  const { rows, all, rest } = selection.value;
  const { items, total } = list.rows.stretch;
  const target = { ...rowTarget(), rows: [...rows.values()], all, whole: tickedCount() === total };
  if (!rest) return target;
  const { state, asOf, count, exact } = rest;
  return { ...target, rest: { state, asOf, count, exact, except: rest.exceptions(items) } };
}

/** What a key acts on: the ticked rows, else what is open, else the cursor's row if it shows. */
export function currentTarget() {
  const ticked = list.visible && tickedTarget();
  if (ticked) return ticked;
  if (reading.value) return reading.value;
  const row = list.loading ? undefined : list.cursorOnScreen()?.row;
  // While the reader loads, the row stands in for what it will show.
  return row && (!isReading() || row.id === openId()) ? rowTarget(row) : null;
}

/** @param {Target} target */
export const nounOf = ({ threads }) => (threads ? "conversation" : "message");

/** "3 conversations", "all 100,000 messages" or "up to 99,998 messages". @param {Target} target */
export function described(target) {
  const { rows, rest, all, whole } = target;
  const count = rows.length + (rest?.count ?? 0);
  const bound = rest?.exact === false ? "up to " : all && whole && count > 1 ? "all " : "";
  return bound + counted(count, nounOf(target));
}
