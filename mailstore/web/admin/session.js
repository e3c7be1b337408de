// Who is at the page, and requests in their name.
//
// The secret is kept in this module and nowhere else: not in a cookie, in storage or in the URL. So
// it is gone with the page, and the mail client's session in the same browser has no part in it.

/** @import { Options } from "../api/http.js" */
/** @import { Session } from "../api/sign-in.js" */

import { freshKey, isProblem, Problem, request } from "../api/http.js";
import { Signal } from "../signal.js";

let secret = "";

/** `address` is that of a domain's admin, and empty for the operator. */
export const me = { address: "", isOperator: false };

/** True from a 401 until the admin has signed in again. Requests wait meanwhile. */
export const ended = new Signal(false);

/** Counts the requests that may have changed something. */
export const writes = new Signal(0);

/** @param {string} token */
export async function enterAsOperator(token) {
  try {
    await enter(token);
  } catch (error) {
    if (!isProblem(error, "unauthorized")) throw error;
    throw new Problem("unauthorized", "That is not the admin token.");
  }
}

/** @param {string} path @param {object} body the proof @returns {Promise<string>} the token */
export async function openSession(path, body) {
  return (await send("", "POST", path, { body })).token;
}

/** @param {string} token that of a session */
export async function enterAsAdmin(token) {
  try {
    await enter(token);
  } catch (error) {
    await endSession(token);
    throw error;
  }
}

/** @param {string} token */
async function enter(token) {
  const { operator, address } = await send(token, "GET", "/admin/me", {});
  secret = token;
  Object.assign(me, { address: address ?? "", isOperator: operator });
}

/**
 * A request below `/v1/admin`. Each write has an idempotency key, so it is repeated after a 503.
 * @param {string} method
 * @param {string} path
 * @param {Options} [options]
 */
export async function call(method, path, options = {}) {
  /** @type {Record<string, string>} */
  const headers = method === "GET" ? {} : { "Idempotency-Key": freshKey() };
  for (;;) {
    try {
      return await send(secret, method, `/admin${path}`, { ...options, headers });
    } catch (error) {
      if (!isProblem(error, "unauthorized") && !isProblem(error, "enrolment_required")) throw error;
      ended.set(true);
      await ended.nextChange();
    } finally {
      if (method !== "GET") writes.set(writes.value + 1);
    }
  }
}

/**
 * A tag for a path, in which no address can be more than one segment.
 * @param {TemplateStringsArray} parts
 * @param {string[]} names
 */
export const path = (parts, ...names) => String.raw(parts, ...names.map(encodeURIComponent));

/** @param {string} token @param {string} method @param {string} path @param {Options} options */
function send(token, method, path, options) {
  const session = bearing(token);
  const headers = { ...options.headers, ...session.headers };
  return request(method, path, { ...options, ...session, headers });
}

/** @param {string} token @returns {Session} */
export function bearing(token) {
  return { headers: token ? authorization(token) : {}, anonymous: true, credentials: "omit" };
}

/** A header's value is bytes, and the admin token may be any text. @param {string} token */
function authorization(token) {
  return { Authorization: `Bearer ${String.fromCharCode(...new TextEncoder().encode(token))}` };
}

/** It outlives the page. If it fails, nobody has the token any more. @param {string} token */
function endSession(token) {
  const options = { method: "DELETE", headers: authorization(token), keepalive: true };
  return fetch("/v1/sessions/current", { ...options, credentials: "omit" }).catch(() => {});
}

/** Also what happens when the page is left. */
export async function signOut() {
  const token = secret;
  secret = "";
  if (token && !me.isOperator) await endSession(token);
}

addEventListener("pagehide", signOut);
// The Back button must not bring a signed-in page out of the browser's cache.
addEventListener("pageshow", (event) => event.persisted && location.reload());
