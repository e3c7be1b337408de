/** @import { Child } from "../ui/dom.js" */

import { changePassword, getAccount, getMailApps, updateAccount } from "../api/account.js";
import { Problem } from "../api/http.js";
import { account } from "../mail/account.js";
import { field, form, submitButton } from "../ui/controls.js";
import { openDialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { size } from "../ui/format.js";
import { mailApps } from "./mail-apps.js";
import { shortcuts, theme } from "./preferences.js";
import { renewSession } from "./session.js";
import { accessLists } from "./tokens.js";

export async function showSettings() {
  const access = accessLists();
  const [fresh, { servers }] = await Promise.all([getAccount(), getMailApps(), access.load()]);
  account.set(fresh);
  openDialog(
    "Settings",
    "large settings",
    section("Profile", profile()),
    section("Space used", ...space()),
    section("This browser", ...browser()),
    servers.length > 0 && section("Mail apps", ...mailApps(servers)),
    section("Password", password(access.load)),
    section("Sessions", access.sessions),
    section("API tokens", access.tokens, access.maker),
  );
}

/** @param {string} title @param {Child[]} children */
function section(title, ...children) {
  return h("section", { "aria-label": title }, h("h3", {}, title), h("div", {}, ...children));
}

/** @param {string} action @param {() => Promise<string>} submit says what happened */
function settingsForm(action, submit, /** @type {Child[]} */ ...fields) {
  const outcome = h("span", { class: "faint", role: "status" });
  const run = async () => {
    outcome.textContent = "";
    outcome.textContent = await submit();
  };
  return form(run, ...fields, h("footer", {}, submitButton(action, ""), outcome));
}

function profile() {
  const { address, aliases } = account.value;
  const name = h("input", { value: account.value.name, dir: "auto", autocomplete: "name" });
  const signature = h("textarea", { rows: 3, dir: "auto" }, account.value.signature);
  const submit = async () => {
    account.set(await updateAccount({ name: name.value.trim(), signature: signature.value }));
    return "Saved";
  };
  const addresses = h("p", { class: "hint" }, [address, ...aliases].join(", "));
  const fields = [addresses, field("Name", name), field("Signature", signature)];
  return settingsForm("Save profile", submit, ...fields);
}

function space() {
  const { usage, quota } = account.value;
  if (!quota) return [h("p", {}, `${size(usage)}, with no limit`)];
  const bar = h("progress", { value: usage, max: quota, "aria-label": "Share of the quota" });
  return [h("p", {}, `${size(usage)} of ${size(quota)}`), bar];
}

function browser() {
  const themes = Object.entries({ system: "Like the system", light: "Light", dark: "Dark" }).map(
    ([value, label]) => h("option", { value, selected: value === theme.value }, label),
  );
  const select = h("select", {}, ...themes);
  select.addEventListener("change", () => theme.set(select.value));
  const keys = h("input", { type: "checkbox", checked: shortcuts.value });
  keys.addEventListener("change", () => shortcuts.set(keys.checked));
  return [field("Theme", select), h("label", { class: "check" }, keys, "Single-key shortcuts")];
}

/** @param {() => Promise<void>} reloadSessions */
function password(reloadSessions) {
  const secret = (/** @type {string} */ autocomplete) =>
    h("input", { type: "password", required: true, autocomplete });
  const old = secret("current-password");
  const next = secret("new-password");
  const again = secret("new-password");
  const consequence =
    "A new password has at least 8 characters. It ends every other session, and every API token " +
    "but the operator's.";
  const submit = async () => {
    if (next.value !== again.value)
      throw new Problem("invalid_request", "The new passwords differ.");
    await renewSession(() => changePassword({ old: old.value, new: next.value }), next.value);
    await reloadSessions();
    old.form?.reset();
    return "Changed. Every other session has ended.";
  };
  return settingsForm(
    "Change password",
    submit,
    h("input", { hidden: true, autocomplete: "username", value: account.value.address }),
    field("Current password", old),
    h("div", { class: "pair" }, field("New password", next), field("Once more", again)),
    h("p", { class: "hint" }, consequence),
  );
}
