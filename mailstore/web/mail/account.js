/** @import { Account, Address } from "../api/types.js" */

import { updateAccount } from "../api/account.js";
import { sharedId } from "../api/page.js";
import { Signal } from "../signal.js";

/** Who has signed in. It is filled before anything else is drawn. @type {Signal<Account>} */
export const account = new Signal(
  /** @type {Account} */ ({
    id: "",
    address: "",
    aliases: [],
    mirrored: [],
    name: "",
    signature: "",
    signatures: {},
    undo_send_seconds: 0,
    quota: null,
    usage: 0,
  }),
);

/** The account whose mail the page shows: the user's own, or one that is shared with them. */
export const mailbox = new Signal(account.value);

if (!sharedId) account.listen((own) => mailbox.set(own));

const tabs = new BroadcastChannel("mailstore.account");

tabs.onmessage = ({ data }) => data.id === account.value.id && account.set(data);

/** On the server, and in every tab. @param {Parameters<typeof updateAccount>[0]} changes */
export async function changeAccount(changes) {
  account.set(await updateAccount(changes));
  tabs.postMessage(account.value);
}

/** The addresses to send from. An alias "@domain" catches a domain, and is not one of them. */
export function ownAddresses({ address, aliases, mirrored } = mailbox.value) {
  return [address, ...[...aliases, ...mirrored].filter((alias) => !alias.startsWith("@"))];
}

/** An address with a `+suffix` is signed like the one without. @param {Address | null} from */
export function signatureOf(from) {
  const { address, signature, signatures } = mailbox.value;
  const email = (from?.email ?? address).toLowerCase();
  return signatures[email] ?? signatures[email.replace(/\+.*@/, "@")] ?? signature;
}

/** @param {Address | null} address */
export function isMine(address) {
  return ownAddresses().some((own) => own.toLowerCase() === address?.email.toLowerCase());
}
