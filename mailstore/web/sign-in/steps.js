// The steps of signing in, which the mail client and the admin's page share. A password may be
// followed by a second factor, or by setting one up. A passkey or a provider needs no more.

/** @import { Method, Session } from "../api/sign-in.js" */

import { isProblem, Problem } from "../api/http.js";
import { askProvider } from "../api/provider.js";
import {
  closeSession,
  findProvider,
  getSession,
  getSignInChallenge,
  startSingleSignOn,
} from "../api/sign-in.js";
import { debounced } from "../pacing.js";
import { button, field, form, submitButton } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { requireEnrolment } from "./enrolment.js";
import { passwordInput, stage, way } from "./parts.js";
import { passkeysWork, sign } from "./passkeys.js";
import { proofChoice } from "./proof.js";

/**
 * What differs from page to page.
 * @typedef {object} Door
 * @property {(path: string, proof: object) => Promise<string>} open a session, and give its token
 * @property {(token: string) => Session} session
 * @property {(token: string) => unknown} enter is called once nothing more is asked of the user
 */

/** @typedef {{address: string, password: string}} FirstStep */

const TYPING_PAUSE = 250;

/**
 * @param {Door} door
 * @param {Partial<FirstStep>} [known] what is settled. With both, the first step is taken at once.
 */
export function signInSteps(door, known = {}) {
  const { element, show } = stage();

  const admit = async (/** @type {string} */ token) => {
    const session = door.session(token);
    const { address, must_enrol } = await getSession(session);
    const enter = () => door.enter(token);
    const leave = () => closeSession(session).finally(begin);
    return must_enrol ? requireEnrolment(show, session, { address, enter, leave }) : enter();
  };

  const byPasskey = async (/** @type {Partial<FirstStep>} */ first) => {
    const credential = await sign(await getSignInChallenge(first));
    await admit(await door.open("/sessions/passkey", { credential }));
  };

  const byProvider = async (/** @type {string} */ address) => {
    const proof = await askProvider(() => startSingleSignOn(address));
    await admit(await door.open("/sessions/sso", proof));
  };

  const byPassword = async (/** @type {FirstStep} */ first) => {
    try {
      await admit(await door.open("/sessions", first));
    } catch (error) {
      if (!isProblem(error, "second_factor_required")) throw error;
      secondStep(first, /** @type {Problem} */ (error).methods);
    }
  };

  const secondStep = (/** @type {FirstStep} */ first, /** @type {Method[]} */ methods) =>
    show(
      h("h2", {}, "One more step"),
      proofChoice(methods, {
        typed: (proof) => door.open("/sessions", { ...first, ...proof }).then(admit),
        passkey: () => byPasskey(first),
      }),
      button("Back", begin, { class: "link" }),
    );

  const begin = () => {
    const address = addressInput(known.address);
    const password = passwordInput("current-password");
    const provider = way("Sign in with single sign-on", "globe", () =>
      byProvider(address.value.trim()),
    );
    const submit = () => {
      if (!password.value) return provider.querySelector("button")?.click();
      return byPassword({ address: address.value.trim(), password: password.value });
    };
    watchDomain(address, (hasProvider) => {
      provider.hidden = !hasProvider;
      password.required = !hasProvider;
    });
    show(
      form(submit, field("Address", address), field("Password", password), submitButton("Sign in")),
      provider,
      passkeysWork && way("Sign in with a passkey", "key", () => byPasskey({})),
    );
    return password;
  };

  const password = begin();
  if (known.password) {
    password.value = known.password;
    queueMicrotask(() => password.form?.requestSubmit());
  }
  return element;
}

/** @param {string} [settled] */
function addressInput(settled) {
  return h("input", {
    name: "address",
    value: settled,
    readonly: Boolean(settled),
    required: true,
    inputmode: "email",
    autocomplete: "username",
    autocapitalize: "off",
    spellcheck: "false",
  });
}

/**
 * Says, now and as the user types, whether the address's domain has single sign-on.
 * @param {HTMLInputElement} input
 * @param {(hasProvider: boolean) => void} tell
 */
function watchDomain(input, tell) {
  const look = async () => {
    const address = input.value.trim();
    if (!input.isConnected || !/.@.+\..+/.test(address)) return tell(false);
    try {
      const { available } = await findProvider(address);
      if (address === input.value.trim()) tell(available);
    } catch (error) {
      if (!(error instanceof Problem)) throw error; // signing in will say what is wrong
    }
  };
  tell(false);
  queueMicrotask(look);
  input.addEventListener("input", debounced(TYPING_PAUSE, look));
}
