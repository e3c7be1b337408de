// Tokens, with which programs use the account.

/** @import { Token } from "../api/types.js" */

import { createToken, getTokens, revokeToken } from "../api/account.js";
import { button, field } from "../ui/controls.js";
import { ask } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { fullDate } from "../ui/format.js";
import { entry, liveList, removal, section, showSecret } from "./parts.js";

const SCOPES = ["read", "modify", "insert", "send", "destroy"];
const LIFETIMES = { "In 30 days": 30, "In 90 days": 90, "In a year": 365, Never: 0 };
const DAY = 86_400_000;

export async function tokensSection() {
  const { element, reload } = liveList(async () => {
    const { items } = await getTokens();
    return items.filter(({ kind }) => kind === "token").map((item) => row(item, reload));
  });
  await reload();
  const advice = h("p", { class: "hint" }, "A token lets a program use this account by REST.");
  const maker = button("New token", () => makeToken(reload), {}, "plus");
  return section("API tokens", advice, element, maker);
}

/** @param {Token} token @param {() => Promise<void>} reload @returns {HTMLElement} */
function row({ id, name, scopes, made_by, created_at, expires_at }, reload) {
  const title = name || "Unnamed token";
  const facts = [
    `Since ${fullDate(created_at)}`,
    made_by === "operator" && "made by the operator",
    scopes.join(", "),
    expires_at && `until ${fullDate(expires_at)}`,
  ];
  const text = "It loses access to this account.";
  const submit = () => revokeToken(id).then(reload);
  return entry(title, facts, removal({ verb: "Revoke", title, text, submit }));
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
  showSecret("Token", made.token, "Give it to the program now.");
  await reload();
}
