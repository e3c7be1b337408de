// An account's destroyed mail, by when and where it was destroyed. Admins see none of its content.

/** @import { Account, Destroyed, DestroyedFolder, DestroyedGroup } from "../types.js" */
/** @import { Column } from "../table.js" */

import { Problem } from "../../api/http.js";
import { sleep } from "../../pacing.js";
import { blank, button } from "../../ui/controls.js";
import { confirmed } from "../../ui/dialog.js";
import { h } from "../../ui/dom.js";
import { counted, fullDate, number } from "../../ui/format.js";
import { toast, withProgress } from "../../ui/toast.js";
import { action, bytes, link, moment, section, text } from "../parts.js";
import { href, place, refresh } from "../place.js";
import { call, path } from "../session.js";
import { longTable } from "../table.js";
import { accountList } from "./accounts.js";

export async function whoseScreen() {
  const hint = h(
    "p",
    { class: "hint" },
    "Choose the account whose destroyed mail is to come back.",
  );
  return { title: "Undelete", body: [hint, ...(await accountList("undelete"))] };
}

export async function undeleteScreen() {
  const { name } = place.value;
  /** @type {[Account, Destroyed]} */
  const [account, { undelete_days, total, size, groups, folders }] = await Promise.all([
    call("GET", path`/accounts/${name}`),
    call("GET", path`/accounts/${name}/destroyed`),
  ]);
  const title = "Destroyed mail";
  const owner = link(account.address, href("accounts", account.id));
  const kept = `Destroyed mail is kept for ${counted(undelete_days, "day")}.`;
  if (!total && !folders.length) {
    const why = h("p", {}, owner, " has none. ", kept);
    return { title, body: [blank("restore", "Nothing to bring back", why)] };
  }
  const all = `all ${counted(total, "message")}`;
  const amount = ` has ${counted(total, "destroyed message")} (${bytes(size)}). `;
  return {
    title,
    actions: [
      button("Erase all", () => erase(account, all)),
      button("Bring back all", () => undelete(account, all, { all: true }), {
        class: "button primary",
      }),
    ],
    body: [
      h("p", { class: "hint" }, owner, amount, kept),
      folders.length > 0 &&
        section("Deleted folders", null, longTable("Folders", folderColumns(account), folders)),
      groups.length > 0 &&
        section("By the hour", null, longTable("Hours", groupColumns(account, groups), groups)),
    ],
  };
}

/** @param {Account} account @returns {Column<DestroyedFolder>[]} */
function folderColumns(account) {
  const bring = (/** @type {DestroyedFolder} */ { id, path }) =>
    action("Bring back", path, () =>
      undelete(account, `the folder “${path}” with its subfolders`, { folder: id }),
    );
  return [
    { name: "Folder", cell: (folder) => text(folder.path) },
    { name: "Deleted", look: "brief", cell: ({ deleted_at }) => moment(deleted_at) },
    { name: "Messages", look: "figure", cell: ({ total }) => number(total) },
    { name: "Actions", look: "actions", cell: bring },
  ];
}

/** @param {Account} account @param {DestroyedGroup[]} groups @returns {Column<DestroyedGroup>[]} */
function groupColumns(account, groups) {
  const bring = (/** @type {DestroyedGroup} */ { hour }) => {
    const count = groups.reduce((sum, one) => sum + (one.hour >= hour ? one.total : 0), 0);
    const what = `the ${counted(count, "message")} destroyed since ${fullDate(hour)}`;
    return action("Bring back all since", fullDate(hour), () =>
      undelete(account, what, { since: hour }),
    );
  };
  return [
    { name: "Hour", look: "brief", cell: ({ hour }) => moment(hour) },
    { name: "Folder", cell: ({ folder }) => text(folder) },
    { name: "Messages", look: "figure", cell: ({ total }) => number(total) },
    { name: "Size", look: "figure", cell: ({ size }) => bytes(size) },
    { name: "Actions", look: "actions", cell: bring },
  ];
}

/** @param {Account} account @param {string} what @param {object} body */
async function undelete(account, what, body) {
  const text = `${account.address} gets back ${what}. That counts against its quota again.`;
  if (!(await confirmed({ title: "Bring mail back?", text, action: "Bring back" }))) return;
  const done = await withProgress("Bringing back", (tell) => run(account, "undelete", body, tell));
  toast(`Brought back ${counted(done, "message")}`);
}

/** @param {Account} account @param {string} what */
async function erase(account, what) {
  const text = `This erases ${what} that ${account.address} destroyed. Nothing can bring them back.`;
  if (!(await confirmed({ title: "Erase for good?", text, action: "Erase", danger: true }))) return;
  const done = await withProgress("Erasing", (tell) => run(account, "erase", { all: true }, tell));
  toast(`Erased ${counted(done, "message")}`);
}

/**
 * @param {Account} account
 * @param {string} verb
 * @param {object} body
 * @param {(step: {done: number, total: number | null}) => void} advance
 * @returns {Promise<number>} how many messages the task dealt with
 */
async function run({ id }, verb, body, advance) {
  const { task } = await call("POST", path`/accounts/${id}/destroyed/${verb}`, { body });
  for (let pause = 100; ; pause = Math.min(2 * pause, 1000)) {
    await sleep(pause);
    const state = await call("GET", path`/accounts/${id}/destroyed/tasks/${task}`);
    advance(state);
    if (state.status === "running") continue;
    refresh();
    if (state.status === "failed") throw new Problem("failed", state.error);
    return state.done;
  }
}
