// The dialog of settings: a list of pages, and the sections of the one that is chosen.
// A narrow screen shows either the list or the page.

/** @import { Page } from "./pages.js" */

import { Problem } from "../api/http.js";
import { closeOnBack } from "../ui/back.js";
import { blank, button, iconButton } from "../ui/controls.js";
import { openDialog } from "../ui/dialog.js";
import { fill, h, set } from "../ui/dom.js";
import { PAGES } from "./pages.js";

const narrow = matchMedia("(max-width: 700px)");

/** @param {string} [first] the title of the page to begin with */
export function showSettings(first) {
  /** One page can outdate another, so each is read anew, unless something was typed into it. */
  const edited = new Set();
  const views = PAGES.map((page) => ({
    page,
    link: button(page.title, () => showPage(page.title), { class: null }, page.icon),
    sheet: h("div", { class: "sheet", oninput: (event) => edited.add(event.currentTarget) }),
  }));
  const turnTo = (/** @type {string | undefined} */ title) => {
    for (const { page, link, sheet } of views) {
      const isChosen = page.title === title;
      set(link, { "aria-current": isChosen ? "page" : null });
      sheet.hidden = !isChosen;
      if (isChosen && !edited.has(sheet)) load(page, sheet);
    }
  };
  let releaseBack = () => {};
  const showPage = (/** @type {string} */ title) => {
    turnTo(title);
    dialog.classList.add("on-page");
    if (!narrow.matches) return focusLink();
    releaseBack();
    releaseBack = closeOnBack(showList);
    back.focus();
  };
  const showList = () => {
    releaseBack();
    dialog.classList.remove("on-page");
    focusLink();
  };
  /** @returns {void} */
  const focusLink = () => views.find(({ sheet }) => !sheet.hidden)?.link.focus();
  const back = iconButton("back", "All settings", showList, { class: "icon-button to-list" });
  const menu = h("nav", { "aria-label": "Pages of settings" }, ...views.map(({ link }) => link));
  const dialog = openDialog("Settings", "large settings", menu, ...views.map(({ sheet }) => sheet));
  dialog.querySelector("header")?.prepend(back);
  dialog.addEventListener("close", () => releaseBack());
  if (first) return showPage(first);
  turnTo(PAGES[0]?.title);
  showList();
}

/** @param {Page} page @param {HTMLElement} sheet */
async function load(page, sheet) {
  if (sheet.ariaBusy === "true") return;
  sheet.ariaBusy = "true";
  fill(sheet);
  try {
    fill(sheet, ...(await Promise.all(page.sections.map((section) => section()))));
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    const again = button("Try again", () => load(page, sheet));
    const why = h("p", { role: "alert" }, error.message);
    fill(sheet, blank("spam", "This cannot be shown", why, again));
  } finally {
    sheet.ariaBusy = "false";
  }
}
