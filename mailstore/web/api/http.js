/** @import { Method, Session } from "./sign-in.js" */

import { sleep } from "../pacing.js";
import { Signal } from "../signal.js";
import { online, reconnect, stale } from "./connection.js";
import { mailboxOf } from "./page.js";

const ATTEMPTS = 3;
const NO_ANSWER = "The server cannot do this right now. Try again in a moment.";
/** @type {Record<number, string>} */
const FROM_A_PROXY = { 413: "That is too large for this server." };

/** A refusal, with the API's `code` (or "offline") and a line for the user. */
export class Problem extends Error {
  /** @param {string} code @param {string} message @param {Method[]} [methods] */
  constructor(code, message, methods = []) {
    super(message);
    this.code = code;
    /** The proofs that the server would take, if it asks for one. */
    this.methods = methods;
  }
}

/** @param {unknown} error @param {string} code */
export function isProblem(error, code) {
  return error instanceof Problem && error.code === code;
}

/** True from a 401 until the user has signed in again. Requests wait meanwhile. */
export const expired = new Signal(false);

/** Counts the requests that the page's shared mailbox has refused: its rights may have changed. */
export const denials = new Signal(0);

/** @type {(methods: Method[], session: Session) => Promise<boolean>} */
let confirmIdentity = async () => false;

/** Names what asks the user who they are, when a request needs that. @param {typeof confirmIdentity} ask */
export function confirmWith(ask) {
  confirmIdentity = ask;
}

/**
 * @typedef {object} Options
 * @property {Record<string, string | number | boolean | undefined>} [query]
 * @property {unknown} [body]
 * @property {Record<string, string>} [headers]
 * @property {boolean} [anonymous] a 401 is the caller's to handle
 * @property {RequestCredentials} [credentials]
 */

/** `crypto.randomUUID` exists only on https and localhost. */
export function freshKey() {
  return crypto.getRandomValues(new Uint32Array(4)).join("-");
}

/**
 * Sends a request and gives its JSON, or throws a `Problem`.
 * @param {string} method
 * @param {string} path
 * @param {Options} [options]
 * @returns {Promise<any>}
 */
export async function request(method, path, options = {}) {
  const response = await answer(method, path, options);
  if (response.status === 204) return undefined;
  return response.json().catch(lostConnection);
}

/**
 * The successful response. A write with an idempotency key is as safe to repeat as a read. A read
 * that the store cannot answer for certain settles for what one replica knows.
 * @param {string} method
 * @param {string} path
 * @param {Options} options
 */
export async function answer(method, path, { query, body, headers = {}, anonymous, credentials }) {
  const repeatable = method === "GET" || "Idempotency-Key" in headers;
  for (let attempt = 1; ; attempt++) {
    // While the door is open, the cookies may become someone else's.
    if (expired.value && !anonymous) await expired.nextChange();
    const response = await fetch(url(path, query), {
      method,
      credentials,
      headers: body === undefined ? headers : { ...headers, "Content-Type": "application/json" },
      body: JSON.stringify(body, wellFormed),
    }).catch(lostConnection);
    if (response.ok && method === "GET") stale.set(response.headers.has("Mailstore-Stale"));
    if (response.ok) return response;
    if (response.status === 403 && mailboxOf(path)) denials.set(denials.value + 1);
    if (response.status === 503 && method === "GET") headers = { "Mailstore-Consistency": "one" };
    if (response.status === 401 && !anonymous) await signedInAgain();
    else if (response.status === 503 && repeatable && attempt < ATTEMPTS)
      await sleep(attempt * 500);
    else {
      const problem = problemOf(response.status, await response.json().catch(() => null));
      const { Authorization } = headers;
      await overcome(problem, {
        headers: Authorization ? { Authorization } : {},
        anonymous,
        credentials,
      });
    }
  }
}

/**
 * Returns once the user has given the proof that a request lacked, and throws any other refusal.
 * @param {Problem} problem
 * @param {Session} session
 */
async function overcome(problem, session) {
  if (problem.code === "enrolment_required" && !session.anonymous) return signedInAgain();
  if (problem.code !== "confirmation_required") throw problem;
  if (!(await confirmIdentity(problem.methods, session)))
    throw new Problem(problem.code, "Nothing was changed, since you did not confirm who you are.");
}

/** @param {string} path @param {Options["query"]} query */
export function url(path, query = {}) {
  const all = { mailbox: mailboxOf(path), ...query };
  const given = Object.entries(all).filter(([, value]) => value !== undefined && value !== "");
  const search = new URLSearchParams(given.map(([name, value]) => [name, String(value)]));
  return `/v1${path}${search.size ? `?${search}` : ""}`;
}

export function signedInAgain() {
  expired.set(true);
  return expired.nextChange();
}

/** @param {number} status @param {{code?: string, detail?: string, user_message?: string, methods?: Method[]} | null} document */
export function problemOf(status, document) {
  if (status >= 502) reconnect();
  const detail = document?.user_message ?? document?.detail ?? FROM_A_PROXY[status] ?? NO_ANSWER;
  const beginsWithAddress = /^\S*@/.test(detail);
  const message = beginsWithAddress ? detail : detail[0]?.toUpperCase() + detail.slice(1);
  return new Problem(
    document?.code ?? (status === 413 ? "too_large" : "unavailable"),
    message,
    document?.methods,
  );
}

/** @returns {never} */
export function lostConnection() {
  online.set(false);
  reconnect();
  throw new Problem("offline", "The server cannot be reached.");
}

/**
 * Half of a surrogate pair is not text, and would get a whole draft refused.
 * @param {string} _key
 * @param {unknown} value
 */
function wellFormed(_key, value) {
  return typeof value === "string" ? value.toWellFormed() : value;
}
