/** @import { Editor } from "./editor.js" */

import { iconButton } from "../ui/controls.js";
import { h, set } from "../ui/dom.js";
import { COMMANDS, MODIFIER } from "./commands.js";

/**
 * One stop for Tab, with the arrows moving within it.
 * @param {Editor} editor
 * @param {HTMLButtonElement[]} more
 */
export function toolbar(editor, ...more) {
  const { name, sign } = MODIFIER;
  const commands = COMMANDS.map(({ label, icon, keys, run, isOn }) => {
    const press = () => {
      editor.focus();
      return run(editor);
    };
    const hints = { title: `${label} (${sign}${keys})`, "aria-keyshortcuts": `${name}+${keys}` };
    const button = iconButton(icon, label, press, hints);
    if (isOn) editor.moves.watch(() => set(button, { "aria-pressed": isOn(editor) }));
    return button;
  });
  const buttons = [...commands, ...more];
  const rove = (/** @type {EventTarget | null | undefined} */ to) => {
    for (const button of buttons) button.tabIndex = button === to ? 0 : -1;
  };
  rove(buttons[0]);

  const onkeydown = (/** @type {KeyboardEvent} */ event) => {
    const shown = buttons.filter((button) => !button.hidden);
    const at = shown.indexOf(/** @type {HTMLButtonElement} */ (event.target));
    const to = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: -1 }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    shown.at(to % shown.length)?.focus();
  };
  return h(
    "div",
    {
      class: "formatting",
      role: "toolbar",
      "aria-label": "Formatting",
      onkeydown,
      onfocusin: (event) => rove(event.target),
      // The last one used may be hidden by the next time.
      onfocusout: () => rove(buttons[0]),
      // The selection stays in the text, and a phone's keyboard stays up.
      onmousedown: (event) => event.preventDefault(),
    },
    ...buttons,
  );
}
