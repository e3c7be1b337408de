// An invitation or reset link, `/#link=SECRET`, with which a user chooses a password.

/** @import { Link } from "../api/sign-in.js" */
/** @import { Door } from "./steps.js" */

import { Problem } from "../api/http.js";
import { checkLink, redeemLink } from "../api/sign-in.js";
import { LINK } from "../mail/place.js";
import { button, field, form, submitButton } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { agreed, hiddenUsername, passwordInput, stage } from "./parts.js";
import { signInSteps } from "./steps.js";

/** The secret of the link that led here, or "". It is taken out of the URL. */
export function takeLink() {
  if (!location.hash.startsWith(LINK)) return "";
  const secret = location.hash.slice(LINK.length);
  history.replaceState(null, "", "/");
  return secret;
}

/** @param {Door} door @param {string} secret */
export function linkSteps(door, secret) {
  const { element, show } = stage();

  const check = async () => {
    try {
      choose(await checkLink(secret));
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      const isSpent = error.code === "unauthorized";
      const spent = "It was used already, or has expired. Ask your admin for a new one.";
      show(
        h("h2", {}, "This link does not work"),
        h("p", { role: "alert" }, isSpent ? spent : error.message),
        !isSpent && button("Try again", check),
        button("Go to sign-in", () => location.reload(), { class: "link" }),
      );
    }
  };

  const choose = (/** @type {Link} */ { kind, address }) => {
    const first = passwordInput("new-password");
    const again = passwordInput("new-password");
    const submit = async () => {
      const password = agreed(first, again);
      await redeemLink(secret, password);
      const done = h("p", { class: "hint", role: "status" }, "Your password is set.");
      show(done, signInSteps(door, { address, password }));
    };
    show(
      h("h2", {}, kind === "invitation" ? "Welcome" : "Reset your password"),
      h("p", { class: "hint" }, `Choose a password of at least 8 characters for ${address}.`),
      form(
        submit,
        hiddenUsername(address),
        field("New password", first),
        field("Once more", again),
        submitButton("Set password"),
      ),
    );
  };

  check();
  return element;
}
