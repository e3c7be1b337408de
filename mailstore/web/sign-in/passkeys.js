// The browser's side of WebAuthn.

/** @import { Session } from "../api/sign-in.js" */

import { Problem } from "../api/http.js";
import { getPasskeyChallenge, registerPasskey } from "../api/sign-in.js";

/** A passkey belongs to a host's name, so a page that was reached by IP address has none. */
export const passkeysWork =
  typeof window.PublicKeyCredential?.parseRequestOptionsFromJSON === "function" &&
  !/^[\d.]+$|:/.test(location.hostname);

/** @type {Record<string, string>} */
const REASONS = {
  NotAllowedError: "No passkey was used. Try again, or choose another way.",
  InvalidStateError: "This device already has a passkey for the account.",
  SecurityError: "Passkeys do not work under this name of the server.",
};

/**
 * Has the user sign the server's challenge with a passkey.
 * @param {{options: PublicKeyCredentialRequestOptionsJSON}} challenge
 */
export function sign({ options }) {
  const publicKey = PublicKeyCredential.parseRequestOptionsFromJSON(options);
  return asJson(navigator.credentials.get({ publicKey }));
}

/** @param {Session} session @param {string} name */
export async function addPasskey(session, name) {
  const { options } = await getPasskeyChallenge(session);
  const publicKey = PublicKeyCredential.parseCreationOptionsFromJSON(options);
  const credential = await asJson(navigator.credentials.create({ publicKey }));
  return registerPasskey(session, { credential, name });
}

/** @param {Promise<Credential | null>} asked @returns {Promise<object>} */
async function asJson(asked) {
  try {
    return /** @type {PublicKeyCredential} */ (await asked).toJSON();
  } catch (error) {
    if (!(error instanceof DOMException)) throw error;
    throw new Problem("passkey", REASONS[error.name] ?? `The passkey failed: ${error.message}`);
  }
}
