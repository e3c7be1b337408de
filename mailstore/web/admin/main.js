import { applyTheme } from "../shell/preferences.js";
import { report } from "../ui/toast.js";
import { passDoor } from "./door.js";
import { showShell } from "./shell.js";

// Whatever the admin started and nothing caught is still explained to them.
addEventListener("unhandledrejection", (event) => {
  if (report(event.reason)) event.preventDefault();
});

applyTheme();
await passDoor();
await showShell();
