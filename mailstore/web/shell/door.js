// The form to sign in with.

import { signIn } from "../api/account.js";
import { field, form, submitButton } from "../ui/controls.js";
import { h } from "../ui/dom.js";

/**
 * A page with nothing but the form.
 * @param {() => unknown} then is called once someone has signed in
 * @param {string} [note]
 */
export function showDoor(then, note) {
  const hint = note && h("p", { class: "hint", role: "status" }, note);
  const card = h("div", { class: "door" }, brand("h1"), hint, signInForm("", then));
  const page = h("main", { class: "front" }, card);
  document.body.prepend(page);
  page.querySelector("input")?.focus();
  return page;
}

/** @param {string} known the address, if it is settled @param {() => unknown} then */
export function signInForm(known, then) {
  const address = h("input", {
    name: "address",
    value: known,
    readonly: Boolean(known),
    required: true,
    inputmode: "email",
    autocomplete: "username",
    autocapitalize: "off",
    spellcheck: "false",
  });
  const password = h("input", {
    name: "password",
    type: "password",
    required: true,
    autocomplete: "current-password",
    autofocus: Boolean(known),
  });
  const submit = () => signIn(address.value.trim(), password.value).then(then);
  const fields = [field("Address", address), field("Password", password)];
  return form(submit, ...fields, submitButton("Sign in"));
}

/** @param {"h1" | "div"} tag */
export function brand(tag) {
  return h(tag, { class: "brand" }, h("img", { src: "/web/icon.svg", alt: "" }), "mailstore");
}
