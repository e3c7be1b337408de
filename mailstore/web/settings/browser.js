import { shortcuts, theme } from "../shell/preferences.js";
import { field } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { notificationsSwitch } from "./notifications.js";
import { section } from "./parts.js";

export function browserSection() {
  const themes = Object.entries({ system: "Like the system", light: "Light", dark: "Dark" }).map(
    ([value, label]) => h("option", { value, selected: value === theme.value }, label),
  );
  const select = h("select", {}, ...themes);
  select.addEventListener("change", () => theme.set(select.value));
  const keys = h("input", { type: "checkbox", checked: shortcuts.value });
  keys.addEventListener("change", () => shortcuts.set(keys.checked));
  return section(
    "This browser",
    field("Theme", select),
    h("label", { class: "check" }, keys, "Single-key shortcuts"),
    ...notificationsSwitch(),
  );
}
