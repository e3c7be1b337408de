import { watchEvents } from "./api/events.js";
import { confirmWith } from "./api/http.js";
import { composeMailto, restoreUnsaved } from "./compose/composer.js";
import { keepMailtoLinks, takeMailtoLinks } from "./compose/mailto.js";
import { watchCollections } from "./mail/collections.js";
import { shutOut, watchMailboxes } from "./mail/mailboxes.js";
import { showApp } from "./shell/app.js";
import { watchForNewMail } from "./shell/notifications.js";
import { applyTheme } from "./shell/preferences.js";
import { startSession } from "./shell/session.js";
import { guardMailbox } from "./shell/switcher.js";
import { confirmIdentity } from "./sign-in/confirmation.js";
import { report } from "./ui/toast.js";

// Whatever the user started and nothing caught is still explained to them.
addEventListener("unhandledrejection", (event) => {
  if (report(event.reason)) event.preventDefault();
});

applyTheme();
confirmWith(confirmIdentity);
keepMailtoLinks();
await startSession();
await watchMailboxes();
if (!shutOut.value) {
  await watchCollections();
  showApp();
  watchEvents();
  watchForNewMail();
  restoreUnsaved().finally(() => takeMailtoLinks(composeMailto));
}
guardMailbox();
