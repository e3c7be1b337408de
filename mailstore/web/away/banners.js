// Lines above the list, for as long as mail is answered or forwarded without the user.

/** @import { Child } from "../ui/dom.js" */
/** @import { IconName } from "../ui/icons.js" */

import { changes } from "../api/connection.js";
import { getVacation, setVacation } from "../api/filters.js";
import { list } from "../list/list.js";
import { needs } from "../mail/rights.js";
import { undoable } from "../mail/undo.js";
import { coalesced, sleep } from "../pacing.js";
import { showSettings } from "../settings/frame.js";
import { button } from "../ui/controls.js";
import { h, refill } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { toast } from "../ui/toast.js";
import { forwards, lastDay, phaseOf, refreshAway, vacation } from "./state.js";

/** These settings seldom change, so they are not read again for every message that comes. */
const PACE = 5000;
const MINUTE = 60_000;

const days = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });

export function awayBanners() {
  const element = h("div", { class: "banners" });
  const draw = () => {
    const { all, some } = forwards.value;
    refill(
      element,
      vacationBanner(),
      forwardBanner("Your mail is forwarded to", all, "Forwarding"),
      forwardBanner("Rules forward some of your mail to", some, "Rules"),
    );
  };
  vacation.listen(draw);
  forwards.listen(draw);
  setInterval(draw, MINUTE);
  const refresh = coalesced(async () => {
    await refreshAway();
    await sleep(PACE);
  });
  changes.watch(refresh);
  // The event stream does not tell of a forward that has ended.
  document.addEventListener("visibilitychange", () => document.hidden || refresh());
  return element;
}

function vacationBanner() {
  const reply = vacation.value;
  if (!reply || phaseOf(reply) !== "on") return null;
  const until = reply.ends_at ? ` until ${days.format(lastDay(reply.ends_at))}` : "";
  return banner(
    "reply",
    `The vacation reply is on${until}.`,
    button("End now", endVacation, { class: "link", ...needs("send") }),
    settingsLink("Vacation", needs("send")),
  );
}

/** @param {string} text @param {string[]} addresses @param {string} page */
function forwardBanner(text, addresses, page) {
  if (!addresses.length) return null;
  return banner("forward", `${text} ${addresses.join(", ")}.`, settingsLink(page));
}

/** @param {IconName} name @param {string} text @param {Child[]} controls */
function banner(name, text, ...controls) {
  return h("p", { class: "banner" }, icon(name), h("span", { class: "grow" }, text), ...controls);
}

/** @param {string} page */
function settingsLink(page, attributes = {}) {
  const common = { class: "link", "data-key": page, "aria-label": `Change: ${page}` };
  return button("Change", () => showSettings(page), { ...common, ...attributes });
}

async function endVacation() {
  // Read anew, since its words may have been changed elsewhere.
  const turn = async (/** @type {boolean} */ enabled) =>
    vacation.set(await setVacation({ ...(await getVacation()), enabled }));
  await turn(false);
  list.scroller.element.focus();
  const said = "The vacation reply is off";
  toast(said, { undo: undoable(said, () => turn(true)) });
}
