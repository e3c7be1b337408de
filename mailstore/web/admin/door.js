// Signing in, as a domain's admin or with the admin token.

import { brand } from "../shell/door.js";
import { button, field, form, submitButton } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";
import { addressInput } from "./inputs.js";
import { ended, enterAsAdmin, enterAsOperator, me } from "./session.js";

/** @returns {Promise<void>} once someone has signed in */
export function passDoor() {
  return new Promise((resolve) => {
    const card = h("div", { class: "door" });
    const page = h("main", { class: "front" }, card);
    const enter = () => {
      page.remove();
      ended.listen((now) => now && signInAgain());
      resolve();
    };
    const show = (/** @type {boolean} */ withToken) => {
      const other = withToken ? "Sign in as a domain’s admin" : "Use the admin token";
      fill(
        card,
        adminBrand("h1"),
        withToken ? tokenForm(enter) : passwordForm("", enter),
        button(other, () => show(!withToken), { class: "link" }),
      );
      card.querySelector("input")?.focus();
    };
    document.body.prepend(page);
    show(false);
  });
}

/** @param {"h1" | "div"} tag */
export function adminBrand(tag) {
  const element = brand(tag);
  element.append(h("span", { class: "faint" }, " admin"));
  return element;
}

/** @param {() => void} then */
function tokenForm(then) {
  const token = h("input", { type: "password", required: true, autocomplete: "current-password" });
  const submit = () => enterAsOperator(token.value.trim()).then(then);
  return form(submit, field("Admin token", token), submitButton("Sign in"));
}

/** @param {string} known the address, if it is settled @param {() => void} then */
function passwordForm(known, then) {
  const settled = { value: known, readonly: Boolean(known) };
  const address = addressInput({ ...settled, autocomplete: "username" });
  const password = h("input", {
    type: "password",
    required: true,
    autocomplete: "current-password",
    autofocus: Boolean(known),
  });
  const submit = () => enterAsAdmin(address.value.trim(), password.value).then(then);
  const fields = [field("Address", address), field("Password", password)];
  return form(submit, ...fields, submitButton("Sign in"));
}

/** It opens over the page, so what was typed is still there afterwards. */
function signInAgain() {
  const resume = () => {
    dialog.close();
    dialog.remove();
    ended.set(false);
  };
  /** @type {HTMLDialogElement} */
  const dialog = h(
    "dialog",
    { class: "dialog door", "aria-label": "Sign in again", closedby: "none" },
    h("h2", {}, "Sign in again"),
    h("p", { class: "hint" }, "The server no longer accepts what you signed in with."),
    me.isOperator ? tokenForm(resume) : passwordForm(me.address, resume),
    button("Sign in as someone else", () => location.reload(), { class: "link" }),
  );
  dialog.addEventListener("cancel", (event) => event.preventDefault());
  document.body.append(dialog);
  dialog.showModal();
}
