/** @import { Account, Address } from "../api/types.js" */

import { Signal } from "../signal.js";

/** Filled by signing in, before anything else is drawn. @type {Signal<Account>} */
export const account = new Signal(
  /** @type {Account} */ ({
    id: "",
    address: "",
    aliases: [],
    mirrored: [],
    name: "",
    signature: "",
    quota: null,
    usage: 0,
  }),
);

/** The addresses to send from. An alias "@domain" catches a domain, and is not one of them. */
export function ownAddresses() {
  const { address, aliases, mirrored } = account.value;
  return [address, ...[...aliases, ...mirrored].filter((alias) => !alias.startsWith("@"))];
}

/** @param {Address | null} address */
export function isMine(address) {
  return ownAddresses().some((own) => own.toLowerCase() === address?.email.toLowerCase());
}
