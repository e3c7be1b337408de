// How to connect a mail app to the account.

/** @import { MailServer } from "../api/types.js" */

import { appleProfileUrl, getMailApps } from "../api/account.js";
import { account } from "../mail/account.js";
import { h } from "../ui/dom.js";
import { section } from "./parts.js";

const PROTOCOLS = {
  imap: "Incoming (IMAP)",
  pop3: "Incoming (POP3)",
  submission: "Outgoing (SMTP)",
  sieve: "Filters (ManageSieve)",
};
const SECURITY = { tls: "SSL/TLS", starttls: "STARTTLS", none: "None" };

export async function mailAppsSection() {
  const { servers, needs_app_password } = await getMailApps();
  if (!servers.length)
    return section(
      "Servers",
      h("p", { class: "hint" }, "This host names no servers for mail apps."),
    );
  const has = (/** @type {string} */ kind) => servers.some(({ protocol }) => protocol === kind);
  const suitsApple = has("submission") && (has("imap") || has("pop3"));
  const password = needs_app_password ? "an app password" : "your password or an app password";
  const advice = `Sign in with your address, and ${password}.`;
  const profile = { class: "button", href: appleProfileUrl(account.value) };
  const titles = ["Server", "Host", "Port", "Security"];
  return section(
    "Servers",
    h("p", {}, advice),
    h(
      "table",
      { class: "servers" },
      h("thead", {}, h("tr", {}, ...titles.map((title) => h("th", { scope: "col" }, title)))),
      h("tbody", {}, ...servers.map(row)),
    ),
    suitsApple && h("a", profile, "Profile for iPhone, iPad and Mac"),
  );
}

/** @param {MailServer} server */
function row({ protocol, host, port, security }) {
  const cells = [PROTOCOLS[protocol], host, String(port), SECURITY[security]];
  return h("tr", {}, ...cells.map((cell) => h("td", {}, cell)));
}
