// Where the user is. It lives in the URL, so Back, reload and bookmarks need nothing more:
//   #/inbox?sort=sender&order=desc&q=invoice&message=42
// History outlasts a sign-out, so each entry names its visit, the time from one sign-out to the
// next. An entry of another visit leads to the inbox.

/** @import { Order, Sort } from "../api/types.js" */

import { freshKey } from "../api/http.js";
import { Signal } from "../signal.js";
import { closeOnBack, forgetLayers, hasLayers, keepEntriesWith, pileUp } from "../ui/back.js";

/**
 * @typedef {object} Place
 * @property {string} collection
 * @property {Sort} sort
 * @property {Order} order
 * @property {string} q
 * @property {string} thread the open conversation, or ""
 * @property {string} message the open message, or ""
 */

/**
 * How the list is scrolled. It is kept with the history entry.
 * @typedef {object} Spot
 * @property {string} [id] a row that is on screen
 * @property {number} y the distance from the top of the list to that row, in pixels
 * @property {number} position its position, for when it has left the list
 * @property {boolean} [selected] whether the cursor is on it
 */

/**
 * Where a search began. It too is kept with the history entry.
 * @typedef {{place: Place, spot: Spot | null}} Origin
 */

const NOTHING_OPEN = { thread: "", message: "" };

/** @type {Record<Sort, Order>} */
export const USUAL_ORDER = {
  date: "desc",
  sender: "asc",
  recipient: "asc",
  subject: "asc",
  size: "desc",
};

/** Begins the fragment of an invitation or reset link, which is a secret and no place. */
export const LINK = "#link=";

const VISIT = "mailstore.visit";

if (!localStorage.getItem(VISIT)) endVisit();

/** The visit whose mail this page shows. */
let visit = localStorage.getItem(VISIT);

/** What starts a fragment that names no place, but hands over a `mailto:` link. */
export const MAILTO = "#mailto=";

export const place = new Signal(arrive());

/** @type {() => Spot | null} */
let currentSpot = () => null;

/** Set while the reader is a layer. @type {(() => void) | null} */
let releaseReader = null;

addEventListener("popstate", () => {
  if (location.hash.startsWith(LINK)) return location.reload();
  if (location.hash.startsWith(MAILTO)) return;
  const found = arrive();
  if (visit === localStorage.getItem(VISIT)) settle(found);
});

keepEntriesWith(() => {
  history.replaceState(history.state, "", href(place.value));
  saveSpot();
});

/** Joins the browser's present visit. */
export function beginVisit() {
  visit = localStorage.getItem(VISIT);
  settle(arrive());
}

/** Makes every history entry so far, in every tab, one of another visit. */
export function endVisit() {
  localStorage.setItem(VISIT, freshKey());
}

/** Deletes this page's entries where the browser allows it, since its Back menu lists them. */
export async function forgetPlaces() {
  forgetLayers();
  history.replaceState(null, "", "/");
  if (!("navigation" in window)) return;
  const first = navigation.entries().find((entry) => entry.sameDocument);
  if (first) await navigation.traverseTo(first.key).finished?.catch(() => {});
  history.replaceState(null, "", "/");
  if (navigation.canGoForward) history.pushState(null, "", "/");
}

/** Reads the present entry. One without a visit is new: a link, a bookmark or a typed address. */
function arrive() {
  const now = localStorage.getItem(VISIT);
  if (history.state?.visit !== now) {
    history.replaceState({ visit: now }, "", history.state?.visit ? "/" : location.href);
  }
  return parse(location.hash.startsWith(MAILTO) ? "" : location.hash);
}

/** @param {string} collection @returns {Place} */
export function startOf(collection) {
  return { collection, sort: "date", order: "desc", q: "", ...NOTHING_OPEN };
}

/**
 * @param {Partial<Place>} changes
 * @param {{spot?: Spot | null, replace?: boolean}} [options]
 */
export function go(changes, { spot = null, replace = false } = {}) {
  saveSpot();
  const next = { ...place.value, ...changes };
  // Where the reader is a layer, it has that layer's entry and needs no other.
  const ignored = hasLayers() ? NOTHING_OPEN : {};
  const same = href({ ...next, ...ignored }) === href({ ...place.value, ...ignored });
  if (same) layReader(next);
  const state = { visit, spot, origin: next.q ? searchOrigin() : null };
  if (replace || same) history.replaceState({ ...history.state, ...state }, "", href(next));
  else history.pushState(state, "", href(next));
  settle(next);
}

/** Goes back to the list that the search began in, as it was then. */
export function leaveSearch() {
  const origin = searchOrigin() ?? { place: startOf("inbox"), spot: null };
  const reader = hasLayers() ? NOTHING_OPEN : {};
  go({ ...origin.place, ...reader }, { spot: origin.spot });
}

/** @returns {Origin | undefined} */
function searchOrigin() {
  return place.value.q ? history.state?.origin : { place: place.value, spot: savedSpot() };
}

/** Shows the place that the present entry names. @param {Place} next */
function settle(next) {
  place.set(next);
  layReader(place.value);
  pileUp();
}

/** Lets Back close the reader while something is open in it. @param {Place} place */
function layReader({ thread, message }) {
  if (!thread && !message) {
    releaseReader?.();
    releaseReader = null;
  } else if (hasLayers()) {
    releaseReader ??= closeOnBack(() => go(NOTHING_OPEN));
  }
}

/** @returns {Spot | null} */
export function savedSpot() {
  return history.state?.spot ?? null;
}

export function saveSpot() {
  const spot = currentSpot();
  if (spot) history.replaceState({ ...history.state, spot }, "");
}

/** @param {() => Spot | null} source says how the list is scrolled, or null while it loads */
export function takeSpotsFrom(source) {
  currentSpot = source;
}

/** @param {Place} place */
export function href({ collection, sort, order, ...rest }) {
  const all = {
    sort: sort === "date" ? "" : sort,
    order: order === USUAL_ORDER[sort] ? "" : order,
    ...rest,
  };
  const query = new URLSearchParams(Object.entries(all).filter(([, value]) => value));
  return `#/${encodeURIComponent(collection)}${query.size ? `?${query}` : ""}`;
}

/** @param {string} hash @returns {Place} */
function parse(hash) {
  const query = new URLSearchParams(hash.replace(/^#\/?([^?]*)\??/, "in=$1&"));
  const asked = query.get("sort") ?? "";
  const sort = Object.hasOwn(USUAL_ORDER, asked) ? /** @type {Sort} */ (asked) : "date";
  const order = query.get("order");
  return {
    collection: query.get("in") || "inbox",
    sort,
    order: order === "asc" || order === "desc" ? order : USUAL_ORDER[sort],
    q: query.get("q") ?? "",
    thread: query.get("thread") ?? "",
    message: query.get("message") ?? "",
  };
}
