import { changePassword } from "../api/account.js";
import { getSession } from "../api/sign-in.js";
import { account } from "../mail/account.js";
import { renewSession } from "../shell/session.js";
import { agreed, hiddenUsername, passwordInput } from "../sign-in/parts.js";
import { field } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { section, settingsForm } from "./parts.js";

export async function passwordSection() {
  const { has_password } = await getSession({});
  const none = "This account has none. If you need one, ask your admin for a link.";
  return section("Password", has_password ? changeForm() : h("p", { class: "hint" }, none));
}

function changeForm() {
  const old = passwordInput("current-password");
  const next = passwordInput("new-password");
  const again = passwordInput("new-password");
  const consequence =
    "A new password has at least 8 characters. It ends every other session, and every app " +
    "password and API token but the operator’s.";
  const submit = async () => {
    const password = agreed(next, again);
    await renewSession(() => changePassword({ old: old.value, new: password }), password);
    old.form?.reset();
    return "Changed. Every other session has ended.";
  };
  return settingsForm(
    "Change password",
    submit,
    hiddenUsername(account.value.address),
    field("Current password", old),
    h("div", { class: "pair" }, field("New password", next), field("Once more", again)),
    h("p", { class: "hint" }, consequence),
  );
}
