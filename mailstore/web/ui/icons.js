// Each icon is one stroked path on a grid of 20.

const RING = "M10 2.5a7.5 7.5 0 1 0 0 15 7.5 7.5 0 0 0 0-15Z";
const FOLDER = "M2.5 5.5a1 1 0 0 1 1-1h4l2 2h7a1 1 0 0 1 1 1v7.5a1 1 0 0 1-1 1h-13a1 1 0 0 1-1-1Z";
const PAGE = "M11.5 2.5h-6a1 1 0 0 0-1 1v13a1 1 0 0 0 1 1h9a1 1 0 0 0 1-1v-10Zm0 0v4h4";

const PATHS = {
  all: "M10 3 2.5 7l7.5 4 7.5-4ZM2.5 10.3l7.5 4 7.5-4M2.5 13.5l7.5 4 7.5-4",
  archive: "M2.5 4h15v3.5h-15ZM4 7.5V15a1 1 0 0 0 1 1h10a1 1 0 0 0 1-1V7.5M8.2 10.8h3.6",
  attachment:
    "m15.8 9.6-5.7 5.7a3.6 3.6 0 0 1-5.1-5.1l6-6a2.4 2.4 0 0 1 3.4 3.4l-5.9 5.9a1.2 1.2 0 0 1-1.7-1.7l5.3-5.3",
  back: "M16 10H4m5-5-5 5 5 5",
  check: "m5 10.5 3.3 3.3L15 6.5",
  chevron: "m8 5.5 4.5 4.5L8 14.5",
  close: "m5 5 10 10M15 5 5 15",
  compose: "m3.5 16.5.8-3.6L13.2 4a2 2 0 0 1 2.8 2.8l-8.9 8.9ZM12 5.2 14.8 8",
  conversations:
    "M3.5 3.5h9a1 1 0 0 1 1 1v6a1 1 0 0 1-1 1h-7l-3 2.5V4.5a1 1 0 0 1 1-1ZM16.5 7.5a1 1 0 0 1 1 1V17l-3-2.5h-6",
  down: "M10 4.5v11M5.5 11l4.5 4.5 4.5-4.5",
  drafts: `${PAGE}M7.5 11h5M7.5 14h3`,
  expand: "M12 3.5h4.5V8M16.5 3.5l-5 5M8 16.5H3.5V12M3.5 16.5l5-5",
  file: PAGE,
  folder: FOLDER,
  forward: "m12 4.5 4.5 4.5-4.5 4.5M16.5 9H9a5.5 5.5 0 0 0-5.5 5.5v1",
  globe: `${RING}M2.5 10h15M10 2.5c-4 4-4 11 0 15 4-4 4-11 0-15Z`,
  help: `${RING}M7.9 8a2.15 2.15 0 1 1 3.1 2c-.7.4-1 .7-1 1.4M10 13.9v.1`,
  image:
    "M4 3.5h12a1 1 0 0 1 1 1v11a1 1 0 0 1-1 1H4a1 1 0 0 1-1-1v-11a1 1 0 0 1 1-1ZM3 14l4.5-4.5 4 4 2-2L17 15M13 7.2v.1",
  history: `${RING}M10 6v4.3l2.8 1.7`,
  inbox: "M2.5 11 5 4h10l2.5 7v4a1 1 0 0 1-1 1h-13a1 1 0 0 1-1-1Zm0 0H7l1 2h4l1-2h4.5",
  jump: "M10 4.5a5.5 5.5 0 1 0 0 11 5.5 5.5 0 0 0 0-11ZM10 2v4.5M10 13.5V18M2 10h4.5M13.5 10H18",
  key: "M6.5 10a3.5 3.5 0 1 0 0 7 3.5 3.5 0 0 0 0-7ZM9 11l7.5-7.5M14.5 5.5 17 8M12 8l1.8 1.8",
  keyboard:
    "M3 5h14a1 1 0 0 1 1 1v8a1 1 0 0 1-1 1H3a1 1 0 0 1-1-1V6a1 1 0 0 1 1-1ZM5.5 8.2h.1M8.5 8.2h.1M11.5 8.2h.1M14.5 8.2h.1M6.5 12h7",
  lock: "M5 9h10a1 1 0 0 1 1 1v6a1 1 0 0 1-1 1H5a1 1 0 0 1-1-1v-6a1 1 0 0 1 1-1ZM6.5 9V6.5a3.5 3.5 0 0 1 7 0V9M10 12.2v1.6",
  menu: "M3 5.5h14M3 10h14M3 14.5h14",
  more: "M4.5 9.5a.5.5 0 1 0 0 1 .5.5 0 0 0 0-1ZM10 9.5a.5.5 0 1 0 0 1 .5.5 0 0 0 0-1ZM15.5 9.5a.5.5 0 1 0 0 1 .5.5 0 0 0 0-1Z",
  move: `${FOLDER}M7 11.3h6m-2-2 2 2-2 2`,
  offline: `${RING}M4.7 4.7l10.6 10.6`,
  people:
    "M7.5 4a2.8 2.8 0 1 0 0 5.6A2.8 2.8 0 0 0 7.5 4ZM2.3 16.5c.3-2.7 2.3-4.2 5.2-4.2s4.9 1.5 5.2 4.2M12.8 4.2a2.8 2.8 0 0 1 0 5.2M14.7 12.7c1.7.6 2.8 1.8 3 3.8",
  person:
    "M10 3a3.2 3.2 0 1 0 0 6.4A3.2 3.2 0 0 0 10 3ZM3.8 17c.4-3 2.8-4.7 6.2-4.7s5.8 1.7 6.2 4.7",
  phone: "M6.5 2.5h7a1 1 0 0 1 1 1v13a1 1 0 0 1-1 1h-7a1 1 0 0 1-1-1v-13a1 1 0 0 1 1-1ZM9 14.8h2",
  pivot: "M3 5h9M3 10h6M3 15h9M15.5 4.5v11m-2.3-8.7 2.3-2.3 2.3 2.3m-4.6 6.4 2.3 2.3 2.3-2.3",
  plus: "M10 4.5v11M4.5 10h11",
  read: "M2.5 8 10 3l7.5 5v7.5a1 1 0 0 1-1 1h-13a1 1 0 0 1-1-1Zm0 0 7.5 4.5L17.5 8",
  reply: "M8 4.5 3.5 9 8 13.5M3.5 9H11a5.5 5.5 0 0 1 5.5 5.5v1",
  replyAll: "M6.5 4.5 2 9l4.5 4.5m4-9L6 9l4.5 4.5M6 9h6.5a5.5 5.5 0 0 1 5.5 5.5v1",
  restore: "M3.5 4v4h4M3.8 8A6.5 6.5 0 1 1 4 12.5",
  search: "M9 3.5a5.5 5.5 0 1 0 0 11 5.5 5.5 0 0 0 0-11ZM13 13l4 4",
  sent: "M17.5 2.5 2.5 8.5l6 3 3 6Zm0 0-9 9",
  settings:
    "M3 6h7m4 0h3M3 14h3m4 0h7M12 4a2 2 0 1 0 0 4 2 2 0 0 0 0-4ZM8 12a2 2 0 1 0 0 4 2 2 0 0 0 0-4Z",
  signOut: "M8 3.5H4.5a1 1 0 0 0-1 1v11a1 1 0 0 0 1 1H8M8.5 10H17m-3.5-3.5L17 10l-3.5 3.5",
  source: "m7 6-4 4 4 4m6-8 4 4-4 4",
  spam: "M7 2.5h6L17.5 7v6L13 17.5H7L2.5 13V7ZM10 6.5v4.2M10 13.4v.1",
  starred: "m10 2.8 2.2 4.7 5.1.7-3.7 3.5.9 5.1-4.5-2.5-4.5 2.5.9-5.1-3.7-3.5 5.1-.7Z",
  tag: "M3 4a1 1 0 0 1 1-1h5.5l7.7 7.7a1 1 0 0 1 0 1.4l-5.1 5.1a1 1 0 0 1-1.4 0L3 9.5ZM6.7 6.7h.1",
  theme: `${RING}M10 2.5v15M10 7l4-3.3M10 11l6.6-4.5M10 15l7.3-4.7`,
  trash:
    "M3.5 5.5h13M8 5.5V3h4v2.5M5 5.5l.7 10.6a1 1 0 0 0 1 .9h6.6a1 1 0 0 0 1-.9L15 5.5M8.4 9v4.5M11.6 9v4.5",
  unread:
    "M3.5 4.5h13a1 1 0 0 1 1 1v9a1 1 0 0 1-1 1h-13a1 1 0 0 1-1-1v-9a1 1 0 0 1 1-1ZM2.8 5.5 10 11l7.2-5.5",
  up: "M10 15.5v-11M5.5 9 10 4.5 14.5 9",
  usage: "M4.5 16.5v-5M10 16.5v-13M15.5 16.5V8",
};

/** @typedef {keyof typeof PATHS} IconName */

const SVG = "http://www.w3.org/2000/svg";

/** @param {IconName} name */
export function icon(name) {
  const path = document.createElementNS(SVG, "path");
  path.setAttribute("d", PATHS[name]);
  const svg = document.createElementNS(SVG, "svg");
  svg.setAttribute("viewBox", "0 0 20 20");
  svg.setAttribute("class", "icon");
  svg.setAttribute("aria-hidden", "true");
  svg.append(path);
  return svg;
}
