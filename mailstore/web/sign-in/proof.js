// Asking for one of several proofs: as the second step of signing in, or to confirm who one is.

/** @import { Method } from "../api/sign-in.js" */

import { button, field, form, submitButton } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { codeInput, passwordInput, stage, way } from "./parts.js";
import { passkeysWork } from "./passkeys.js";

/** The proofs that are typed, the likeliest first. */
const TYPED = /** @type {const} */ ([
  {
    method: "password",
    label: "Password",
    offer: "Use your password",
    hint: "",
    input: () => passwordInput("current-password"),
  },
  {
    method: "totp",
    label: "Code",
    offer: "Use your authenticator app",
    hint: "Enter the six digits that your authenticator app shows.",
    input: () => codeInput(),
  },
  {
    method: "recovery_code",
    label: "Recovery code",
    offer: "Use a recovery code",
    hint: "Enter one of the codes that you saved. Each works once.",
    input: () => codeInput({}),
  },
]);

/**
 * @typedef {object} Provers
 * @property {(proof: {password: string} | {code: string}) => Promise<unknown>} typed
 * @property {() => Promise<unknown>} passkey
 * @property {() => Promise<unknown>} [provider]
 */

/** @param {Method[]} methods those that the server accepts @param {Provers} provers */
export function proofChoice(methods, { typed, passkey, provider }) {
  const { element, show } = stage();
  const kinds = TYPED.filter(({ method }) => methods.includes(method));
  const hasPasskey = methods.includes("passkey");
  const ways = [
    hasPasskey && passkeysWork && way("Use a passkey", "key", passkey),
    methods.includes("oidc") && provider && way("Use single sign-on", "globe", provider),
  ].filter(Boolean);
  const lack = hasPasskey && !passkeysWork && "Your passkeys cannot be used on this page.";
  const choose = (/** @type {typeof TYPED[number] | undefined} */ chosen) => {
    const offers = kinds
      .filter((kind) => kind !== chosen)
      .map((kind) => button(kind.offer, () => choose(kind), { class: "link" }));
    const note = lack && h("p", { class: "hint" }, lack);
    show(chosen && typedForm(chosen, typed), ...ways, note, ...offers);
  };
  // A recovery code is the last resort, so it is not asked for while there is another way.
  choose(kinds.find(({ method }) => method !== "recovery_code" || !ways.length));
  return element;
}

/** @param {typeof TYPED[number]} kind @param {Provers["typed"]} prove */
function typedForm({ method, label, hint, input: makeInput }, prove) {
  const input = makeInput();
  const proof = () => (method === "password" ? { password: input.value } : { code: input.value });
  const submit = () => prove(proof()).finally(() => input.select());
  const advice = hint && h("p", { class: "hint" }, hint);
  return form(submit, advice, field(label, input), submitButton("Continue"));
}
