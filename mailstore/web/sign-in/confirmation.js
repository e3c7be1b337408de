// Asking again who the user is, when the server wants that before a change.

/** @import { Method, Session } from "../api/sign-in.js" */

import { askProvider } from "../api/provider.js";
import {
  confirmByPasskey,
  confirmByProvider,
  confirmSession,
  getConfirmationChallenge,
  startProviderConfirmation,
} from "../api/sign-in.js";
import { openDialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { sign } from "./passkeys.js";
import { proofChoice } from "./proof.js";

/** Requests that are refused together wait for one dialog. @type {Promise<boolean> | undefined} */
let asking;

/** @param {Method[]} methods @param {Session} session @returns {Promise<boolean>} */
export function confirmIdentity(methods, session) {
  asking ??= ask(methods, session).finally(() => {
    asking = undefined;
  });
  return asking;
}

/** @param {Method[]} methods @param {Session} session @returns {Promise<boolean>} */
function ask(methods, session) {
  return new Promise((resolve) => {
    const done = () => {
      resolve(true);
      dialog.close();
    };
    const passkey = async () =>
      confirmByPasskey(session, await sign(await getConfirmationChallenge(session)));
    const provider = async () =>
      confirmByProvider(session, await askProvider(() => startProviderConfirmation(session)));
    const choice = proofChoice(methods, {
      typed: (proof) => confirmSession(session, proof).then(done),
      passkey: () => passkey().then(done),
      provider: () => provider().then(done),
    });
    const why = h("p", {}, "This change affects who can get at mail.");
    const dialog = openDialog("Confirm who you are", "small", why, choice);
    dialog.addEventListener("close", () => resolve(false));
  });
}
