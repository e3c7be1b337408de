// The second factors: an authenticator app, passkeys, and the recovery codes that stand in for them.

/** @import { Factor, RecoveryCodes } from "../api/sign-in.js" */

import { getFactors, removeFactor, renewRecoveryCodes } from "../api/sign-in.js";
import { account } from "../mail/account.js";
import { recoverySheet, totpSetup } from "../sign-in/enrolment.js";
import { way } from "../sign-in/parts.js";
import { addPasskey, passkeysWork } from "../sign-in/passkeys.js";
import { button, field } from "../ui/controls.js";
import { ask, openDialog } from "../ui/dialog.js";
import { h, refill } from "../ui/dom.js";
import { browserOf, counted, fullDate } from "../ui/format.js";
import { entry, lastUse, removal, section } from "./parts.js";

const OFF =
  "You have none. Once you add one, a password alone opens nothing: other browsers that used it " +
  "are signed out, and each mail app needs an app password.";
const LACKING = "Your organisation requires one of anyone who signs in with a password.";
const ON = "Your password alone opens nothing. Mail apps need app passwords.";

/** @typedef {(outcome?: RecoveryCodes) => Promise<void>} Changed */

export async function factorsSection() {
  const state = h("p", { class: "hint" });
  const list = h("ul", { class: "access" });

  /** @type {Changed} */
  const changed = async (outcome) => {
    if (outcome?.recovery_codes.length) showCodes(outcome.recovery_codes);
    const { items, required, recovery_codes_left } = await getFactors();
    const isOn = items.length > 0;
    state.textContent = isOn ? ON : required ? LACKING : OFF;
    refill(
      list,
      ...items.map((factor) => factorRow(factor, items.length === 1, changed)),
      isOn && codesRow(recovery_codes_left, changed),
    );
  };

  await changed();
  const adders = h(
    "div",
    { class: "buttons" },
    passkeysWork && way("Add a passkey", "key", () => askForPasskey().then(changed)),
    way("Set up an authenticator app", "phone", () => askForApp().then(changed)),
  );
  return section("Second factor", state, list, adders);
}

/** @param {Factor} factor @param {boolean} isLast @param {Changed} changed */
function factorRow({ id, kind, name, created_at, last_used_at }, isLast, changed) {
  const title = kind === "totp" ? "Authenticator app" : name || "Passkey";
  const added = `${kind === "passkey" ? "Passkey, added" : "Added"} ${fullDate(created_at)}`;
  const text = isLast
    ? "It is your only second factor. Without it, your password alone opens this account."
    : "You can no longer sign in with it.";
  const submit = () => removeFactor(id).then(changed);
  const remove = removal({ verb: "Remove", title, text, submit });
  return entry(title, [added, lastUse(last_used_at)], remove);
}

/** @param {number} left @param {Changed} changed */
function codesRow(left, changed) {
  const renew = () =>
    ask(
      { title: "Make new recovery codes?", action: "Make new codes", submit: renewRecoveryCodes },
      h("p", {}, "Those that you have now stop working."),
    ).then(changed);
  return entry("Recovery codes", [`${counted(left, "code")} left`], button("Renew", renew));
}

function askForPasskey() {
  const name = h("input", { required: true, dir: "auto", value: browserOf(navigator.userAgent) });
  const submit = () => addPasskey({}, name.value.trim());
  const advice = "You sign in with this device’s fingerprint, face or PIN, or with a security key.";
  const question = { title: "Add a passkey", action: "Continue", submit };
  return ask(question, h("p", {}, advice), field("Name", name));
}

async function askForApp() {
  const [{ fields, activate }, { items }] = await Promise.all([totpSetup({}), getFactors()]);
  const replaces = items.some(({ kind }) => kind === "totp");
  const warning = replaces && h("p", { class: "hint" }, "It replaces the app that you use now.");
  const question = { title: "Set up an authenticator app", action: "Turn on", submit: activate };
  return ask(question, ...fields, warning);
}

/** @param {string[]} codes */
function showCodes(codes) {
  const done = button("I have saved them", () => dialog.close(), { class: "button primary" });
  const sheet = recoverySheet(codes, account.value.address);
  const dialog = openDialog("Your recovery codes", "small", ...sheet, done);
  // Neither a stray click nor a stray Enter may lose them.
  dialog.setAttribute("closedby", "closerequest");
  dialog.querySelector("a")?.focus();
}
