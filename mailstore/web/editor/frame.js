// The frame that holds rich text. The client's policy forbids the inline styles that mail is made
// of, so the frame has a policy of its own, which allows those and forbids scripts and all requests.

import { h } from "../ui/dom.js";

/**
 * @param {(page: Document) => void} onReady called again if the frame is moved, which empties it
 */
export function surfaceFrame(onReady) {
  const src = "/web/editor/surface.html";
  const frame = h("iframe", { title: "Message text", sandbox: "allow-same-origin", src });
  frame.addEventListener("load", () => {
    const page = frame.contentDocument;
    // Without the server, the client's own policy has to do. It shows no inline style.
    if (page?.body?.id !== "surface") frame.srcdoc = '<!doctype html><body id="surface">';
    else if (isHeard(page)) onReady(page);
    else {
      // WebKit counts our listeners among the frame's scripts. The policy still forbids those.
      frame.sandbox.add("allow-scripts");
      page.location.reload();
    }
  });
  return frame;
}

/**
 * For work on markup before there is an editor: even parsing a style is against the client's policy.
 * @template T
 * @param {(page: Document) => T} work
 * @returns {Promise<T>}
 */
export async function inSurface(work) {
  const holder = h("div", { hidden: true });
  document.body.append(holder);
  try {
    return work(await new Promise((resolve) => holder.append(surfaceFrame(resolve))));
  } finally {
    holder.remove();
  }
}

/** Its classes are not those of the client's window. @param {Document} page */
export const windowOf = (page) => /** @type {Window & typeof globalThis} */ (page.defaultView);

/** @param {Document} page */
function isHeard(page) {
  page.addEventListener("probe", (event) => event.preventDefault(), { once: true });
  return !page.dispatchEvent(new Event("probe", { cancelable: true }));
}

// The text has no colour of its own, since browsers copy computed styles into what is edited. What
// does have colours was made for white paper, and gets that in the dark theme too.
const LOOK = `
  :root { color-scheme: light dark; }
  body { margin: 0; font: 14px/1.6 system-ui, sans-serif; }
  @media (pointer: coarse) { body { font-size: 16px; } }
  [role=textbox] {
    box-sizing: border-box; min-height: 100vh; padding: 14px 1px; outline: 0;
    overflow-wrap: break-word;
  }
  img { max-width: 100%; object-fit: contain; }
  img:not([src]) { display: inline-block; min-width: 1px; min-height: 1px; background: #8882; }
  pre { white-space: pre-wrap; }
  ul, ol { margin-block: 4px; }
  blockquote { margin: 0 0 0 0.8ex; padding-left: 1ex; border-left: 1px solid #ccc; }
  .gmail_quote { contain: paint; overflow-x: auto; }
  @media (prefers-color-scheme: dark) {
    :is(blockquote, .gmail_quote > div, [role=textbox] > :not(.gmail_quote)):is(
      [style*=color]:not(blockquote),
      :has([style*=color]:not(blockquote), [style*=background], [color], [bgcolor])
    ) { color-scheme: light; color: #000; background-color: #fff; border-radius: 3px; }
  }
`;

/** @param {Document} page */
export function dress(page) {
  const sheet = new (windowOf(page).CSSStyleSheet)();
  sheet.replaceSync(LOOK);
  page.adoptedStyleSheets = [sheet];
  page.documentElement.lang = document.documentElement.lang;
}
