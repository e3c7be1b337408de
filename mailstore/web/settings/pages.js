// What the settings hold. Each section has a file of its own.

/** @import { Child } from "../ui/dom.js" */
/** @import { IconName } from "../ui/icons.js" */

import { appPasswordsSection } from "./app-passwords.js";
import { browserSection } from "./browser.js";
import { factorsSection } from "./factors.js";
import { imagesSection } from "./images.js";
import { mailAppsSection } from "./mail-apps.js";
import { passwordSection } from "./password.js";
import { profileSection } from "./profile.js";
import { sharingSection } from "./sharing.js";
import { signInsSection } from "./sign-ins.js";
import { signaturesSection } from "./signatures.js";
import { spaceSection } from "./space.js";
import { tokensSection } from "./tokens.js";
import { mailtoSection, sendingSection } from "./writing.js";

/**
 * @typedef {object} Page
 * @property {string} title
 * @property {IconName} icon
 * @property {(() => Child | Promise<Child>)[]} sections are called when the page is opened
 */

/** @type {Page[]} */
export const PAGES = [
  {
    title: "General",
    icon: "person",
    sections: [profileSection, spaceSection, browserSection, imagesSection],
  },
  {
    title: "Writing",
    icon: "compose",
    sections: [signaturesSection, sendingSection, mailtoSection],
  },
  {
    title: "Rules",
    icon: "filter",
    sections: [
      async () => (await import("./rules.js")).rulesSection(),
      async () => (await import("./blocked.js")).blockedSection(),
    ],
  },
  {
    title: "Vacation",
    icon: "reply",
    sections: [async () => (await import("./vacation.js")).vacationSection()],
  },
  {
    title: "Forwarding",
    icon: "forward",
    sections: [async () => (await import("./forwarding.js")).forwardingSection()],
  },
  { title: "Security", icon: "lock", sections: [factorsSection, passwordSection] },
  { title: "Sharing", icon: "people", sections: [sharingSection] },
  { title: "Mail apps", icon: "phone", sections: [mailAppsSection, appPasswordsSection] },
  {
    title: "Import and export",
    icon: "move",
    sections: [async () => (await import("./moving/sections.js")).movingSections()],
  },
  { title: "Sign-ins", icon: "history", sections: [signInsSection] },
  { title: "API tokens", icon: "source", sections: [tokensSection] },
];
