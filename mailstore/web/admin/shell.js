// The frame around the screens, and showing the one that the URL names.

/** @import { IconName } from "../ui/icons.js" */
/** @import { Screen } from "./parts.js" */
/** @import { Place } from "./place.js" */

import { Problem } from "../api/http.js";
import { theme } from "../shell/preferences.js";
import { blank, button, field, iconButton } from "../ui/controls.js";
import { fill, h, set } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { adminBrand } from "./door.js";
import { allDomains, domainNames } from "./inventory.js";
import { go, href, place, refresh } from "./place.js";
import { accountScreen } from "./screens/account.js";
import { accountsScreen } from "./screens/accounts.js";
import { aliasesScreen } from "./screens/aliases.js";
import { domainScreen } from "./screens/domain.js";
import { domainsScreen } from "./screens/domains.js";
import { groupsScreen } from "./screens/groups.js";
import { outboxScreen } from "./screens/outbox.js";
import { recordScreen } from "./screens/record.js";
import { undeleteScreen, whoseScreen } from "./screens/undelete.js";
import { usageScreen } from "./screens/usage.js";
import { me, signOut } from "./session.js";

/** @typedef {() => Promise<Screen>} Load */

/** @type {Record<string, {label: string, icon: IconName, all: Load, one?: Load}>} */
const SCREENS = {
  accounts: { label: "Accounts", icon: "person", all: accountsScreen, one: accountScreen },
  aliases: { label: "Aliases", icon: "forward", all: aliasesScreen },
  groups: { label: "Groups", icon: "conversations", all: groupsScreen },
  domains: { label: "Domains", icon: "globe", all: domainsScreen, one: domainScreen },
  usage: { label: "Usage", icon: "usage", all: usageScreen },
  outbox: { label: "Queue", icon: "sent", all: outboxScreen },
  undelete: { label: "Undelete", icon: "restore", all: whoseScreen, one: undeleteScreen },
  record: { label: "Record", icon: "history", all: recordScreen },
};

const main = h("main", { tabindex: 0 }, h("p", { class: "blank" }, "Loading…"));

/** What `main` shows. @type {Place | undefined} */
let shown;

export async function showShell() {
  const masthead = h("header", { class: "masthead" }, adminBrand("div"), scope(), menu(), footer());
  document.body.prepend(h("div", { class: "admin" }, masthead, main));
  place.listen(show);
  await show(place.value);
  await allDomains();
}

/** @param {Place} now */
async function show(now) {
  main.ariaBusy = "true";
  const { title, actions = [], body } = await load(now);
  if (now !== place.value) return;
  const hasMoved = now.screen !== shown?.screen || now.name !== shown.name;
  shown = now;
  const key = document.activeElement?.getAttribute("data-key");
  const heading = h("h1", { tabindex: -1 }, h("bdi", {}, title));
  const content = [h("div", { class: "heading" }, heading, ...actions), ...body];
  fill(main, h("div", { class: now.name ? "sheet" : null }, ...content));
  main.ariaBusy = "false";
  document.title = `${title} · mailstore admin`;
  if (hasMoved) main.scrollTo(0, 0);
  // After a change, the focus goes back to the control that began it, if that is still there.
  if (hasMoved || document.activeElement === document.body) {
    const heir = !hasMoved && key && main.querySelector(`[data-key="${CSS.escape(key)}"]`);
    (heir instanceof HTMLElement ? heir : heading).focus({ preventScroll: true });
  }
}

/** @param {Place} place @returns {Promise<Screen>} */
async function load({ screen, name }) {
  const known = Object.hasOwn(SCREENS, screen) ? SCREENS[screen] : undefined;
  if (!known) return { title: "Not found", body: [blank("help", "There is no such screen")] };
  try {
    return await ((name && known.one) || known.all)();
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    const why = [h("p", { role: "alert" }, error.message), button("Try again", refresh)];
    return { title: known.label, body: [blank("spam", "This cannot be shown", ...why)] };
  }
}

function menu() {
  const items = Object.entries(SCREENS).map(([screen, { label, icon: name }]) => {
    const link = h("a", {}, icon(name), label);
    place.watch((now) =>
      set(link, { href: href(screen), "aria-current": now.screen === screen ? "page" : null }),
    );
    return h("li", { class: "node" }, link);
  });
  return h("nav", { "aria-label": "Screens" }, h("ul", {}, ...items));
}

/** Narrows every list to one domain. */
function scope() {
  const select = h("select");
  const element = field("Domain", select);
  select.addEventListener("change", () => go(place.value.screen, "", select.value));
  const draw = () => {
    const names = [...new Set([...domainNames.value, place.value.domain])].filter(Boolean);
    const options = names.map((name) => h("option", {}, name));
    fill(select, h("option", { value: "" }, "All domains"), ...options);
    select.value = place.value.domain;
  };
  domainNames.watch(draw);
  place.listen(draw);
  return element;
}

function footer() {
  const who = h("bdi", {}, me.isOperator ? "Operator" : me.address);
  const isDark = () =>
    theme.value === "system"
      ? matchMedia("(prefers-color-scheme: dark)").matches
      : theme.value === "dark";
  return h(
    "div",
    { class: "me" },
    h("span", { class: "grow" }, who),
    iconButton("theme", "Switch light and dark", () => theme.set(isDark() ? "light" : "dark")),
    iconButton("signOut", "Sign out", () => signOut().then(() => location.replace("/admin"))),
  );
}
