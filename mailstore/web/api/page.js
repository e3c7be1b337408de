// Which mailbox a page shows: "/" is one's own, and "/?mailbox=ID" one that is shared.
//
// A page shows one mailbox for all its life, and switching loads another page. So no row, tick, undo
// or answer that is under way can be taken for another mailbox's, where the same ids name other mail.

/** The routes that are about whoever has signed in. Any other is sent to the page's mailbox. */
const PERSONAL = new Set([
  "account",
  "admin",
  "app-passwords",
  "export",
  "factors",
  "imports",
  "links",
  "mail-apps",
  "mailboxes",
  "passkeys",
  "sessions",
  "shares",
  "sign-ins",
  "tokens",
]);

export const mailboxInUrl = () => new URLSearchParams(location.search).get("mailbox") ?? "";

/** The id of the shared mailbox that this page shows, or "" for one's own. */
export const sharedId = mailboxInUrl();

/** @param {string} path below `/v1` @returns {string} the shared mailbox that it is for, or "" */
export const mailboxOf = (path) => (PERSONAL.has(path.split("/")[1] ?? "") ? "" : sharedId);

/** @param {string} id of a shared mailbox, or "" */
export const pageOf = (id) => (id ? `/?${new URLSearchParams({ mailbox: id })}` : "/");
