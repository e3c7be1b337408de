// The frame around everything: the top bar, the sidebar, the list and the reader.

import { online, stale } from "../api/connection.js";
import { sharedId } from "../api/page.js";
import { compose } from "../compose/composer.js";
import { list } from "../list/list.js";
import { followPlace, isReading } from "../list/navigation.js";
import { listPane } from "../list/pane.js";
import { account, mailbox } from "../mail/account.js";
import { collections } from "../mail/collections.js";
import { shutOut } from "../mail/mailboxes.js";
import { place } from "../mail/place.js";
import { needs } from "../mail/rights.js";
import { readerPane } from "../reader/reader.js";
import { showSettings } from "../settings/frame.js";
import { closeOnBack } from "../ui/back.js";
import { button, iconButton } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";
import { number } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { brand } from "./door.js";
import { listenToKeys, showKeys } from "./keys.js";
import { searchBox } from "./search.js";
import { endSession } from "./sign-out.js";
import { switcher } from "./switcher.js";
import { collectionTree } from "./tree.js";

export function showApp() {
  let release = () => {};
  const drawer = (/** @type {boolean} */ open) => {
    release();
    if (open) release = closeOnBack(() => drawer(false));
    app.classList.toggle("drawer", open);
    if (open) app.querySelector("nav a[aria-current]")?.closest("a")?.focus();
  };
  const main = h("main", {}, listPane(), readerPane());
  const app = h(
    "div",
    { class: "app" },
    topBar(() => drawer(true)),
    sidebar(() => drawer(false)),
    h("div", { class: "scrim", onclick: () => drawer(false) }),
    main,
  );
  place.watch(() => {
    app.classList.toggle("reading", isReading());
    drawer(false);
  });
  place.listen(drawTitle);
  collections.watch(drawTitle);
  document.body.prepend(app);
  list.scroller.measure();
  list.scroller.element.focus();
  followPlace();
  listenToKeys();
}

/** @param {() => void} openDrawer */
function topBar(openDrawer) {
  const status = h("div", { class: "connection", role: "status" });
  const draw = () => {
    const trouble = online.value
      ? stale.value && "This mail may be out of date"
      : "Offline. Reconnecting…";
    fill(status, trouble && icon("offline"), trouble);
  };
  online.watch(draw);
  stale.listen(draw);
  return h(
    "header",
    { class: "top" },
    iconButton("menu", "Folders", openDrawer, { class: "icon-button narrow" }),
    searchBox(),
    status,
    iconButton("compose", "Compose", compose, { class: "icon-button narrow", ...needs("send") }),
    iconButton("keyboard", "Keyboard shortcuts", showKeys, { class: "icon-button wide" }),
    iconButton("settings", "Settings", () => showSettings()),
  );
}

/** @param {() => void} closeDrawer */
function sidebar(closeDrawer) {
  const who = h("span", { class: "grow" });
  account.watch(({ name, address }) => fill(who, h("bdi", {}, name), h("small", {}, address)));
  return h(
    "nav",
    {
      class: "sidebar",
      "aria-label": "Folders and tags",
      onkeydown: (event) => event.key === "Escape" && closeDrawer(),
    },
    brand("div"),
    switcher(),
    button("Compose", compose, { class: "button primary wide", ...needs("send") }, "compose"),
    collectionTree(),
    h("div", { class: "me" }, who, iconButton("signOut", "Sign out", endSession)),
  );
}

function drawTitle() {
  if (shutOut.value) return;
  const { collection, q } = place.value;
  const { name, unread } = collections.value.get(collection) ?? {};
  const where = q || (unread ? `${name} (${number(unread)})` : name);
  document.title = [where, sharedId && mailbox.value.address, "mailstore"]
    .filter(Boolean)
    .join(" – ");
}
