// Signing in, as a domain's admin or with the admin token.

import { brand } from "../shell/door.js";
import { signInSteps } from "../sign-in/steps.js";
import { button, field, form, submitButton } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";
import { bearing, ended, enterAsAdmin, enterAsOperator, me, openSession } from "./session.js";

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
        withToken ? tokenForm(enter) : adminSteps(enter),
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

/** @param {() => void} then @param {string} [address] if it is settled */
function adminSteps(then, address) {
  const enter = (/** @type {string} */ token) => enterAsAdmin(token).then(then);
  return signInSteps({ open: openSession, session: bearing, enter }, { address });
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
    me.isOperator ? tokenForm(resume) : adminSteps(resume, me.address),
    button("Sign in as someone else", () => location.reload(), { class: "link" }),
  );
  dialog.addEventListener("cancel", (event) => event.preventDefault());
  document.body.append(dialog);
  dialog.showModal();
}
