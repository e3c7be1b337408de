import { canNotify, isNotifying, turnOff, turnOn } from "../shell/notifications.js";
import { h } from "../ui/dom.js";

const ABOUT = "Notifications come while your mail is open in a tab that is not in front.";
const REFUSED =
  "This browser does not allow notifications here. Look in its settings for this site.";
const MISSING = "This browser has no notifications for this page. They need HTTPS.";

export function notificationsSwitch() {
  const box = h("input", { type: "checkbox", checked: isNotifying(), disabled: !canNotify });
  const hint = h("p", { class: "hint", "aria-live": "polite" }, canNotify ? ABOUT : MISSING);
  box.addEventListener("change", async () => {
    if (!box.checked) return turnOff();
    box.checked = await turnOn();
    hint.textContent = box.checked ? ABOUT : REFUSED;
  });
  return [h("label", { class: "check" }, box, "Notify me of new mail in my inbox"), hint];
}
