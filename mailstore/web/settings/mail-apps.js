// How to connect a mail app to the account.

/** @import { MailServer } from "../api/types.js" */

import { appleProfileUrl, getMailApps } from "../api/account.js";
import { account } from "../mail/account.js";
import { copyButton } from "../ui/controls.js";
import { h, present } from "../ui/dom.js";
import { section } from "./parts.js";

const TITLE = "Set up a mail app";
const PROTOCOLS = {
  imap: "Incoming mail (IMAP)",
  pop3: "Incoming mail (POP3)",
  submission: "Outgoing mail (SMTP)",
  sieve: "Filters (ManageSieve)",
};
const SECURITY = { tls: "SSL/TLS", starttls: "STARTTLS", none: "None" };

export async function mailAppsSection() {
  const { servers, needs_app_password } = await getMailApps();
  const hint = (/** @type {string} */ text) => h("p", { class: "hint" }, text);
  if (!servers.length)
    return section(TITLE, hint("This server has no settings for mail apps. Ask your admin."));
  const best = (/** @type {string} */ kind) => servers.find(({ protocol }) => protocol === kind);
  const usual = [best("imap") ?? best("pop3"), best("submission")].filter(present);
  const others = servers.filter((each) => !usual.includes(each));
  const password = needs_app_password
    ? "An app password, which you make below. Your own does not work in mail apps."
    : "Your password, or an app password that you make below";
  const profile = { class: "button", href: appleProfileUrl(account.value) };
  const apple = [
    h("a", profile, "Profile for iPhone, iPad and Mac"),
    hint("Download it on that device, then open the device’s Settings to install it."),
  ];
  return section(
    TITLE,
    hint("Add an account in the app. If it does not find the servers by itself, give it these."),
    group("Your account", copyable("User name", account.value.address), fact("Password", password)),
    ...usual.map(server),
    others.length > 0 &&
      h(
        "details",
        { class: "more-servers" },
        h("summary", {}, "Other ports and protocols"),
        ...others.map(server),
      ),
    ...(usual.length === 2 ? apple : []),
  );
}

/** @param {MailServer} server */
function server({ protocol, host, port, security }) {
  const facts = [copyable("Server", host), copyable("Port", String(port))];
  return group(PROTOCOLS[protocol], ...facts, fact("Security", SECURITY[security]));
}

/** @param {string} title @param {HTMLElement[]} facts */
function group(title, ...facts) {
  const attributes = { class: "server", role: "group", "aria-label": title };
  return h("div", attributes, h("h4", {}, title), h("dl", {}, ...facts));
}

/** @param {string} name @param {string} value */
function copyable(name, value) {
  const copy = copyButton(value);
  if (copy) copy.title = `Copy ${value}`;
  return fact(name, h("span", {}, value), copy);
}

/** @param {string} name @param {(Node | string | null)[]} value */
function fact(name, ...value) {
  return h("div", {}, h("dt", {}, name), h("dd", {}, ...value));
}
