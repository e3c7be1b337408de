// A password for each mail app, which opens nothing but mail.

/** @import { AppPassword } from "../api/apps.js" */

import {
  createAppPassword,
  getAppPasswords,
  PROTOCOL_NAMES,
  revokeAppPassword,
} from "../api/apps.js";
import { button, field } from "../ui/controls.js";
import { ask } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { fullDate } from "../ui/format.js";
import { entry, lastUse, liveList, removal, section, showSecret } from "./parts.js";

export async function appPasswordsSection() {
  const { element, reload } = liveList(async () =>
    (await getAppPasswords()).items.map((item) => row(item, reload)),
  );
  await reload();
  const advice = "Give each app its own. It opens only your mail, and you can revoke it alone.";
  const maker = button("New app password", () => make(reload), {}, "plus");
  return section("App passwords", h("p", { class: "hint" }, advice), element, maker);
}

/** @param {AppPassword} item @param {() => Promise<void>} reload @returns {HTMLElement} */
function row({ id, name, made_by, created_at, last_used_at, last_protocol, last_client }, reload) {
  const facts = [
    `Made ${fullDate(created_at)}${made_by === "operator" ? " by the operator" : ""}`,
    lastUse(last_used_at),
    last_protocol && PROTOCOL_NAMES[last_protocol],
    last_client,
  ];
  const text = "The app that uses it is disconnected, and cannot sign in again.";
  const submit = () => revokeAppPassword(id).then(reload);
  return entry(name, facts, removal({ verb: "Revoke", title: name, text, submit }));
}

/** @param {() => Promise<void>} reload */
async function make(reload) {
  const name = h("input", { required: true, dir: "auto", placeholder: "Mail on my phone" });
  const submit = () => createAppPassword(name.value.trim());
  const made = await ask(
    { title: "New app password", action: "Create", submit },
    field("Name", name),
  );
  if (!made) return;
  const advice = "Type it into the app in place of your password. Spaces do not matter.";
  showSecret("App password", made.password, advice);
  await reload();
}
