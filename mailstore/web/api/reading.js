// What a reader does with one message: its files, its invitation, its list and its sender.

import { answer, lostConnection, request, url } from "./http.js";

/** @typedef {"ACCEPTED" | "TENTATIVE" | "DECLINED"} Answer */
/** @typedef {{name: string | null, email: string, role: string, status: string}} Attendee */

/**
 * @typedef {object} Invitation
 * @property {string | null} method
 * @property {number} sequence
 * @property {string | null} status
 * @property {string | null} summary
 * @property {string | null} location
 * @property {string | null} start
 * @property {string | null} end
 * @property {boolean} all_day
 * @property {string | null} time_zone
 * @property {string | null} recurrence
 * @property {string | null} recurrence_id
 * @property {{name: string | null, email: string} | null} organizer
 * @property {Attendee[]} attendees
 */

/**
 * @typedef {object} Attendance
 * @property {string | null} attendee
 * @property {Answer | null} answer
 * @property {Answer | null} earlier_answer
 * @property {boolean} outdated
 * @property {boolean} cancelled
 */

/** @typedef {{url: string | null, mailto: string | null, one_click: boolean}} Unsubscribe */
/** @typedef {{dkim: {result: string}[], dmarc: {result: string} | null}} Authentication */
/** @typedef {{blocked_as: string[], load_images: boolean}} Standing */

/** @param {string} id @param {string} rest */
const path = (id, rest) => `/messages/${encodeURIComponent(id)}/${rest}`;

/**
 * One page: text, or a picture as a `data:` URL.
 * @param {string} id
 * @param {string} attachment
 * @param {{page?: number, size?: "thumbnail"}} query
 */
export async function getPreview(id, attachment, query) {
  const file = `attachments/${encodeURIComponent(attachment)}`;
  const response = await answer("GET", path(id, `${file}/preview`), { query });
  const body = await response.blob().catch(lostConnection);
  const content = await (body.type.startsWith("text/") ? body.text() : dataUrl(body));
  return { content, pages: Number(response.headers.get("Mailstore-Pages")) };
}

/** @param {Blob} blob @returns {Promise<string>} */
function dataUrl(blob) {
  return new Promise((resolve) => {
    const reader = new FileReader();
    reader.addEventListener("load", () => resolve(String(reader.result)));
    reader.readAsDataURL(blob);
  });
}

/** @param {string} id @param {{attachment_id?: string, inline?: boolean}} query */
export const zipUrl = (id, query) => url(path(id, "attachments.zip"), query);

/** @param {string} id @returns {Promise<Attendance>} */
export const getAttendance = (id) => request("GET", path(id, "rsvp"));

/** @param {string} id @param {Answer} given @returns {Promise<Attendance>} */
export const answerInvitation = (id, given) =>
  request("PUT", path(id, "rsvp"), { body: { answer: given } });

/** @param {string} id @param {"one_click" | "mailto"} method @param {string} key */
export const unsubscribe = (id, method, key) =>
  request("POST", path(id, "unsubscribe"), {
    body: { method },
    headers: { "Idempotency-Key": key },
  });

/** @param {string} id @returns {Promise<Standing>} */
export const getStanding = (id) => request("GET", path(id, "sender"));

/** Of the user's own mailbox. @returns {Promise<{items: string[]}>} */
export const getImageSenders = () => request("GET", "/image-senders", { query: { mailbox: "" } });

/** @param {string} sender @param {{mailbox?: ""}} [query] */
export const hideImages = (sender, query) =>
  request("DELETE", `/image-senders/${encodeURIComponent(sender)}`, { query });

/** @param {string} sender */
export const allowImages = (sender) =>
  request("PUT", `/image-senders/${encodeURIComponent(sender)}`);
