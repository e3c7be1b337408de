// Passing all new mail on to another address.

/** @import { Forward } from "../api/filters.js" */

import { endForward, getForward, setForward } from "../api/filters.js";
import { sharedId } from "../api/page.js";
import { refreshAway } from "../away/state.js";
import { button, field } from "../ui/controls.js";
import { ask } from "../ui/dialog.js";
import { fill, h } from "../ui/dom.js";
import { addressesInput, checkbox } from "../ui/inputs.js";
import { statusLine } from "../ui/status.js";
import { ownersOnly } from "./owners-only.js";
import { section } from "./parts.js";

export async function forwardingSection() {
  if (sharedId) return ownersOnly("Forwarding");
  const status = statusLine();
  const shown = h("div", { class: "forward-setting" });
  const redraw = async () => {
    draw(await getForward());
    shown.querySelector("button")?.focus();
    await refreshAway();
  };
  const stop = () =>
    status.run(async () => {
      await endForward();
      await redraw();
      return "Forwarding has stopped";
    });
  /** @param {Forward} forward */
  const draw = (forward) => {
    const change = async () => (await edit(forward)) && status.run(() => redraw().then(() => ""));
    if (!forward.to.length) return fill(shown, button("Forward my mail", change, {}, "forward"));
    const copy = forward.keep_copy ? "A copy stays here" : "No copy stays here";
    const words = h("p", { class: "grow" }, `To ${forward.to.join(", ")}`, h("small", {}, copy));
    fill(shown, words, button("Change", change), button("Stop", stop));
  };
  draw(await getForward());
  const hint =
    "Pass all new mail on to another address. Spam goes to no other server. " +
    "To pass on only some of your mail, make a rule.";
  return section("Forwarding", h("p", { class: "hint" }, hint), shown, status.element);
}

/** @param {Forward} old */
function edit(old) {
  const to = addressesInput(old.to);
  to.input.required = true;
  const copy = checkbox("Keep a copy here", old.keep_copy);
  const submit = () => setForward({ to: to.addresses(), keep_copy: copy.input.checked });
  return ask(
    { title: "Forward my mail", action: "Forward", submit },
    field("To", to.input),
    h("small", {}, "Put commas between several addresses."),
    copy.element,
  );
}
