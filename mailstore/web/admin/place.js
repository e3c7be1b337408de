// Where the admin is, as the URL's fragment says: `#accounts/ID?domain=example.com`.

import { Signal } from "../signal.js";

/**
 * @typedef {object} Place
 * @property {string} screen
 * @property {string} name of the one thing that is open, or ""
 * @property {string} domain to which the lists are narrowed, or ""
 */

export const place = new Signal(parsed());

addEventListener("hashchange", () => {
  const now = parsed();
  if (JSON.stringify(now) !== JSON.stringify(place.value)) place.set(now);
});

/** @param {string} screen @param {string} [name] @param {string} [domain] */
export function href(screen, name = "", domain = place.value.domain) {
  const query = domain && `?${new URLSearchParams({ domain })}`;
  return `#${screen}${name && `/${encodeURIComponent(name)}`}${query}`;
}

/** @param {Parameters<typeof href>} where */
export function go(...where) {
  location.hash = href(...where);
  place.set(parsed()); // now, so that nothing reads the place that was left
}

/** Reads the screen from the server again. */
export function refresh() {
  place.set({ ...place.value });
}

/** @returns {Place} */
function parsed() {
  const [route = "", query] = location.hash.slice(1).split("?");
  const [screen, name = ""] = route.split("/");
  const domain = new URLSearchParams(query).get("domain") ?? "";
  try {
    return { screen: screen || "accounts", name: decodeURIComponent(name), domain };
  } catch {
    return { screen: "accounts", name: "", domain };
  }
}
