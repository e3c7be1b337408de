// Setting up a second factor: in the settings, or at the door if the domain requires one.

/** @import { RecoveryCodes, Session } from "../api/sign-in.js" */
/** @import { Show } from "./parts.js" */

import { activateTotp, beginTotp } from "../api/sign-in.js";
import { button, copyButton, field, form, submitButton } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { browserOf } from "../ui/format.js";
import { codeInput, way } from "./parts.js";
import { addPasskey, passkeysWork } from "./passkeys.js";

/** The fields of a form that sets up an authenticator app. @param {Session} session */
export async function totpSetup(session) {
  const { secret, uri, qr_code } = await beginTotp(session);
  const code = codeInput();
  const key = h("code", {}, secret.replace(/.{4}(?!$)/g, "$& "));
  const picture = h("img", { src: qr_code, alt: "QR code that opens your authenticator app" });
  const fields = [
    h("p", {}, "Scan this with an authenticator app, or type the key into it."),
    h("div", { class: "totp" }, h("a", { href: uri }, picture), key),
    field("Code that the app shows", code),
  ];
  return { fields, activate: () => activateTotp(session, code.value) };
}

/** @param {string[]} codes @param {string} address */
export function recoverySheet(codes, address) {
  const text = `Recovery codes for ${address}. Each works once.\n\n${codes.join("\n")}\n`;
  const file = {
    href: `data:text/plain,${encodeURIComponent(text)}`,
    download: "recovery-codes.txt",
  };
  const advice =
    "If you lose your second factor, each of these signs you in once, with your password. Keep " +
    "them somewhere safe. They cannot be shown again.";
  return [
    h("p", {}, advice),
    h("ul", { class: "codes" }, ...codes.map((code) => h("li", {}, h("code", {}, code)))),
    h(
      "div",
      { class: "buttons" },
      copyButton(text),
      h("a", { class: "button", ...file }, "Download"),
    ),
  ];
}

/**
 * The steps for a session that may do nothing until it has a factor.
 * @param {Show} show
 * @param {Session} session
 * @param {{address: string, enter: () => unknown, leave: () => unknown}} visitor
 */
export function requireEnrolment(show, session, { address, enter, leave }) {
  const choose = () =>
    show(
      h("h2", {}, "Add a second factor"),
      h("p", { class: "hint" }, "Your organisation asks for more than a password."),
      passkeysWork && way("Add a passkey", "key", withPasskey),
      way("Set up an authenticator app", "phone", withApp),
      button("Sign out", leave, { class: "link" }),
    );
  const withPasskey = () => addPasskey(session, browserOf(navigator.userAgent)).then(finish);
  const withApp = async () => {
    const { fields, activate } = await totpSetup(session);
    show(
      h("h2", {}, "Set up an authenticator app"),
      form(() => activate().then(finish), ...fields, submitButton("Turn on")),
      button("Back", choose, { class: "link" }),
    );
  };
  const finish = (/** @type {RecoveryCodes} */ { recovery_codes }) => {
    if (!recovery_codes.length) return enter();
    return show(
      h("h2", {}, "Your recovery codes"),
      ...recoverySheet(recovery_codes, address),
      form(enter, submitButton("I have saved them")),
    );
  };
  choose();
}
