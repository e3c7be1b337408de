// Who has access to the account: signed-in browsers, and tokens for programs.

/** @import { Token } from "../api/types.js" */

import { createToken, getTokens, revokeToken } from "../api/account.js";
import { button, field } from "../ui/controls.js";
import { ask, openDialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { fullDate } from "../ui/format.js";
import { entry, liveList, removal, section } from "./parts.js";

const SCOPES = ["read", "modify", "insert", "send", "destroy"];
const LIFETIMES = { "In 30 days": 30, "In 90 days": 90, "In a year": 365, Never: 0 };
const DAY = 86_400_000;

export async function sessionsSection() {
  return section("Sessions", (await listOf("session")).element);
}

export async function tokensSection() {
  const { element, reload } = await listOf("token");
  const advice = h("p", { class: "hint" }, "A token lets a program use this account by REST.");
  const maker = button("New token", () => makeToken(reload), {}, "plus");
  return section("API tokens", advice, element, maker);
}

/** @param {Token["kind"]} kind */
async function listOf(kind) {
  const list = liveList(async () => {
    const { items } = await getTokens();
    return items.filter((item) => item.kind === kind).map((item) => row(item, list.reload));
  });
  await list.reload();
  return list;
}

/** @param {Token} token @param {() => Promise<void>} reload @returns {HTMLElement} */
function row({ id, kind, name, scopes, made_by, created_at, expires_at, current }, reload) {
  const title = kind === "session" ? browserOf(name ?? "") : name || "Unnamed token";
  const facts = [
    `Since ${fullDate(created_at)}`,
    made_by === "operator" && "made by the operator",
    kind === "token" && scopes.join(", "),
    kind === "token" && expires_at && `until ${fullDate(expires_at)}`,
  ];
  if (current) return entry(title, facts, h("span", { class: "chip" }, "This browser"));
  const verb = kind === "session" ? "End" : "Revoke";
  const submit = () => revokeToken(id).then(reload);
  return entry(
    title,
    facts,
    removal({ verb, title, text: "It loses access to this account.", submit }),
  );
}

/** A session is named by its User-Agent, in which every browser also claims to be older ones. */
function browserOf(/** @type {string} */ agent) {
  const first = (/** @type {string[]} */ names) => names.find((name) => agent.includes(name));
  const browser = first(["Edg", "Firefox", "Chrome", "Safari"])?.replace("Edg", "Edge");
  const system = first(["Android", "iPhone", "iPad", "Windows", "Mac", "Linux"]);
  return browser && system ? `${browser} on ${system}` : agent || "Unknown program";
}

/** @param {() => Promise<void>} reload */
async function makeToken(reload) {
  const name = h("input", { required: true, dir: "auto", placeholder: "What it is for" });
  const boxes = SCOPES.map((value) =>
    h("input", { type: "checkbox", value, checked: value === "read" }),
  );
  const lifetimes = Object.entries(LIFETIMES).map(([label, value]) =>
    h("option", { value }, label),
  );
  const lifetime = h("select", {}, ...lifetimes);
  const submit = () => {
    const days = Number(lifetime.value);
    return createToken({
      name: name.value.trim(),
      scopes: boxes.filter((box) => box.checked).map((box) => box.value),
      expires_at: days ? new Date(Date.now() + days * DAY).toISOString() : null,
    });
  };
  const checks = boxes.map((box) => h("label", { class: "check" }, box, box.value));
  const made = await ask(
    { title: "New token", action: "Create", submit },
    field("Name", name),
    h("fieldset", {}, h("legend", {}, "It may"), ...checks),
    field("Expires", lifetime),
  );
  if (!made) return;
  const secret = h("input", {
    class: "secret",
    readonly: true,
    value: made.token,
    autofocus: true,
  });
  const advice = h("p", { class: "hint" }, "Copy it now. It cannot be shown again.");
  openDialog("Your new token", "small", field("Token", secret), advice);
  secret.select();
  await reload();
}
