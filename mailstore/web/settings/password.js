import { changePassword } from "../api/account.js";
import { Problem } from "../api/http.js";
import { account } from "../mail/account.js";
import { renewSession } from "../shell/session.js";
import { field } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { section, settingsForm } from "./parts.js";

export function passwordSection() {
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
    old.form?.reset();
    return "Changed. Every other session has ended.";
  };
  const change = settingsForm(
    "Change password",
    submit,
    h("input", { hidden: true, autocomplete: "username", value: account.value.address }),
    field("Current password", old),
    h("div", { class: "pair" }, field("New password", next), field("Once more", again)),
    h("p", { class: "hint" }, consequence),
  );
  return section("Password", change);
}
