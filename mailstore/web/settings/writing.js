import { getAccount } from "../api/account.js";
import { canHandleMailto, offerToHandleMailto } from "../compose/mailto.js";
import { changeAccount } from "../mail/account.js";
import { button, field } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { counted } from "../ui/format.js";
import { section, settingsForm } from "./parts.js";

const DELAYS = [0, 5, 10, 20, 30];

export async function sendingSection() {
  const now = (await getAccount()).undo_send_seconds;
  const delays = [...new Set([...DELAYS, now])].sort((one, other) => one - other);
  const options = delays.map((value) =>
    h("option", { value, selected: value === now }, value ? counted(value, "second") : "Off"),
  );
  const select = h("select", {}, ...options);
  const submit = async () => {
    await changeAccount({ undo_send_seconds: Number(select.value) });
    return "Saved";
  };
  const hint = "The server holds a message this long, and sends it even if you close the tab.";
  const fields = [field("Time to undo", select), h("p", { class: "hint" }, hint)];
  return section("Undo send", settingsForm("Save delay", submit, ...fields));
}

export function mailtoSection() {
  const hint = h("p", { class: "hint", role: "status" });
  const offer = () => {
    offerToHandleMailto();
    hint.textContent = "Your browser asks you to allow it, in or under its address bar.";
  };
  hint.textContent = canHandleMailto()
    ? "A click on an e-mail address on any web page can start a message here."
    : "This browser cannot open e-mail links here. That takes HTTPS and a browser that allows it.";
  return section(
    "E-mail links",
    hint,
    canHandleMailto() && button("Open e-mail links here", offer),
  );
}
