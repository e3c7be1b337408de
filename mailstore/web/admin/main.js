import { confirmWith } from "../api/http.js";
import { applyTheme } from "../shell/preferences.js";
import { confirmIdentity } from "../sign-in/confirmation.js";
import { report } from "../ui/toast.js";
import { passDoor } from "./door.js";
import { showShell } from "./shell.js";

// Whatever the admin started and nothing caught is still explained to them.
addEventListener("unhandledrejection", (event) => {
  if (report(event.reason)) event.preventDefault();
});

applyTheme();
confirmWith(confirmIdentity);
await passDoor();
await showShell();
