// On a phone, Back closes whatever lies on top: the reader, the drawer, a dialog.
//
// Each such *layer* adds a history entry over the one that was there. Together they are a *pile*,
// which stands for one place. A layer that is closed by other means leaves its entry behind, since
// taking one away is asynchronous and would race with the next. Back passes over those entries.

/** @typedef {{close: () => unknown}} Layer */
/** @typedef {{id: number, height: number}} Pile */

const phone = matchMedia("(max-width: 860px), (max-width: 1180px) and (pointer: coarse)");

/** The topmost is last. @type {Layer[]} */
let layers = [];

/** That of the present entry. @type {Pile | undefined} */
let pile = history.state?.pile;

let rewriteEntry = () => {};

addEventListener("popstate", (event) => {
  const left = pile;
  pile = history.state?.pile;
  if (!pile || pile.id !== left?.id || pile.height >= left.height) return;
  event.stopImmediatePropagation();
  rewriteEntry();
  const uncovered = layers.splice(pile.height).reverse();
  if (!uncovered.length) history.back();
  for (const layer of uncovered) dismiss(layer);
});

export const hasLayers = () => phone.matches;

/**
 * Has Back call `close`, until the returned function is called. On a wide screen it does nothing.
 * @param {() => unknown} close gives or resolves to false if the layer has to stay
 * @returns {() => void}
 */
export function closeOnBack(close) {
  const layer = { close };
  if (hasLayers()) add(layer);
  return () => {
    layer.close = () => {};
    layers = layers.filter((other) => other !== layer);
  };
}

/** Gives an entry to each layer that lacks one. Call it after moving to another entry. */
export function pileUp() {
  pile = history.state?.pile;
  while ((pile?.height ?? 0) < layers.length) {
    if (!pile) {
      pile = { id: Math.random(), height: 0 };
      history.replaceState({ ...history.state, pile }, "");
    }
    pile = { ...pile, height: pile.height + 1 };
    history.pushState({ ...history.state, pile }, "");
  }
}

/** @param {() => void} rewrite brings up to date an entry that Back has uncovered */
export function keepEntriesWith(rewrite) {
  rewriteEntry = rewrite;
}

/** Leaves the history alone from now on, whatever is open. */
export function forgetLayers() {
  layers = [];
  pile = undefined;
}

/** @param {Layer} layer */
function add(layer) {
  layers.push(layer);
  pileUp();
}

/** @param {Layer} layer */
async function dismiss(layer) {
  if ((await layer.close()) === false) add(layer);
}
