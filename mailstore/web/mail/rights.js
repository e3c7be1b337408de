// What the user may do in the page's mailbox. The server decides; this only spares them a refusal.

/** @import { Mailbox, Rights } from "../api/sharing.js" */

import { Problem } from "../api/http.js";
import { Signal } from "../signal.js";

/** Each includes those before it. */
const ORDER = ["read", "organise", "send", "owner"];

export const rights = new Signal(/** @type {Mailbox["rights"]} */ ("owner"));

rights.watch((now) => document.documentElement.setAttribute("data-rights", now));

/** @param {Rights} right */
export const may = (right) => ORDER.indexOf(rights.value) >= ORDER.indexOf(right);

/** The attribute of a control that is hidden while the user lacks a right. @param {Rights} right */
export const needs = (right) => ({ "data-needs": right });

/** For what a key or a drag can start without a control. @param {Rights} right */
export function demand(right) {
  if (may(right)) return;
  const lack = right === "send" ? "not send from this mailbox" : "only read this mailbox";
  throw new Problem("forbidden", `You may ${lack}.`);
}
