// Making a message's frame as high as its document, and the document as narrow as the frame.

/** A wide layout is shrunk this far. A wider one gives up its fixed widths first. */
const LEGIBLE_ZOOM = 0.6;
/** What is still too wide at this size scrolls sideways. */
const SMALLEST_ZOOM = 0.5;
const TALLEST = 1_000_000;
/** The id of the style sheet that takes those widths away, which paper does without. */
export const FLUID_SHEET = "mailstore-fluid";
const FLUID = `
  body * { box-sizing: border-box !important; min-width: 0 !important; max-width: 100% !important }
  table[width], table[style*="width"] { width: 100% !important }
  td, th { width: auto !important }
  td, th, div, p, span { text-wrap: wrap !important }
  img { height: auto !important }
  a { overflow-wrap: anywhere }`;

/**
 * Fits the frame now, and whenever its document or its box changes size.
 * @param {HTMLIFrameElement} frame
 * @param {Document} page
 * @returns {() => void} fits it at once
 */
export function keepFitted(frame, page) {
  const root = page.documentElement;
  const box = /** @type {HTMLElement} */ (frame.parentElement);
  const fluid = page.head.appendChild(page.createElement("style"));
  fluid.id = FLUID_SHEET;
  const sizes = () =>
    `${box.clientWidth} ${root.scrollWidth} ${root.scrollHeight} ${page.body.offsetHeight}`;
  let fitted = "";

  const fit = () => {
    if (frame.contentDocument !== page || !box.clientWidth) return;
    // The box keeps its height meanwhile, or the reader would lose its scroll position.
    box.style.minHeight = `${box.offsetHeight}px`;
    frame.style.height = "0";
    root.style.zoom = "";
    root.style.overflowY = "hidden";
    const zoom = () => Math.min(1, box.clientWidth / root.scrollWidth);
    fluid.textContent = "";
    if (zoom() < LEGIBLE_ZOOM) fluid.textContent = FLUID;
    root.style.zoom = String(Math.max(SMALLEST_ZOOM, zoom()));
    const scrollBar = root.scrollWidth > box.clientWidth ? 16 : 0;
    frame.style.height = `${Math.min(TALLEST, root.scrollHeight + scrollBar)}px`;
    box.style.minHeight = "";
    fitted = sizes();
  };
  const refit = () => requestAnimationFrame(() => sizes() === fitted || fit());
  const outdate = () => {
    fitted = "";
    refit();
  };

  const observer = new ResizeObserver(refit);
  observer.observe(box);
  observer.observe(page.body);
  // A body with a height of its own does not grow with what it holds.
  for (const type of ["load", "error", "toggle"]) page.addEventListener(type, outdate, true);
  fit();
  return fit;
}
