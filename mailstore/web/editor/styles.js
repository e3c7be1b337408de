// The CSS that rich text may have. The browser parses it, so no escape or comment hides anything.
// Style sheets are written into the elements that they match, and so reach no other text.

import { windowOf } from "./frame.js";

/** @typedef {(property: string, value: string) => boolean} StyleFilter */

const LAYOUT = new RegExp(
  "^(?:(?:background|border|font|list-style|margin|padding|text|white-space|overflow|flex)(?:-|$)" +
    "|(?:(?:min-|max-)?(?:width|height)|color|direction|display|float|clear|opacity|visibility" +
    "|line-height|(?:letter|word)-spacing|word-break|vertical-align|table-layout|box-sizing" +
    "|align-items|justify-content|(?:row|column)-gap)$)",
);
const EMPHASIS =
  /^(font-(weight|style)|text-(decoration-line|align)|vertical-align|direction|list-style-type)$/;
const OF_TABLES = /^border-(collapse|(top|right|bottom|left)-(width|style))$/;
const NEUTRAL = /^(normal|400|none|start|left|ltr|baseline|inherit|initial|0px|medium)$/;
const INERT_FUNCTION = /^(rgba?|hsla?|calc|min|max|(repeating-)?(linear|radial)-gradient)$/;
/** Each is a search of the whole document. */
const MOST_SELECTORS = 2000;

/** All that gives mail its look, and nothing that lifts a part out of its place. @type {StyleFilter} */
export const faithful = (property, value) =>
  LAYOUT.test(property) && !(property.startsWith("margin") && /-[\d.]|calc/.test(value));

/** What a writer means, without the fonts and greys of the page it came from. @type {StyleFilter} */
export function blending(property, value) {
  if (property === "color" || property === "background-color") return isColourful(value);
  return (EMPHASIS.test(property) || OF_TABLES.test(property)) && !NEUTRAL.test(value);
}

/** @param {string} colour */
function isColourful(colour) {
  const channels = colour.match(/\d+/g)?.slice(0, 3).map(Number);
  if (channels) return Math.max(...channels) - Math.min(...channels) > 40;
  return !/black|white|gr[ae]y|silver|transparent|text|current|in(herit|itial)|unset/.test(colour);
}

/**
 * @param {CSSStyleDeclaration} from
 * @param {CSSStyleDeclaration} to
 * @param {StyleFilter} allows
 */
export function copyStyle(from, to, allows) {
  for (const property of from) {
    const value = from.getPropertyValue(property);
    const functions = [...value.matchAll(/([\w-]*)\(/g)].map(([, name]) => name ?? "");
    const inert = !value.includes("\\") && functions.every((name) => INERT_FUNCTION.test(name));
    // What a shorthand left out would only lengthen the message.
    const isImplied = value === "initial" && /^(background|border-image)/.test(property);
    if (inert && !isImplied && allows(property, value)) to.setProperty(property, value);
  }
}

/**
 * @param {Document} source
 * @param {Document} page
 * @returns {(element: HTMLElement) => CSSStyleDeclaration} all that `source` declares for an element
 */
export function cascade(source, page) {
  const rules = [...source.querySelectorAll("style")].flatMap(({ textContent, media }) => {
    if (!/^(all|screen|)$/i.test(media.trim())) return [];
    const sheet = new (windowOf(page).CSSStyleSheet)();
    sheet.replaceSync((textContent ?? "").replace(/@import[^;]*;/gi, ""));
    return /** @type {CSSStyleRule[]} */ ([...sheet.cssRules].filter((r) => "selectorText" in r));
  });
  const selectors = rules
    .flatMap(({ selectorText, style }) =>
      selectorText.split(/,(?![^(]*\))/).map((selector) => ({ selector, style })),
    )
    .slice(0, MOST_SELECTORS)
    .sort((one, other) => specificity(one.selector) - specificity(other.selector));
  /** @type {Map<Element, string>} */
  const declared = new Map();
  for (const { selector, style } of selectors) {
    for (const element of matching(source, selector)) {
      declared.set(element, (declared.get(element) ?? "") + style.cssText);
    }
  }
  const { style } = source.createElement("span");
  return (element) => {
    style.cssText = (declared.get(element) ?? "") + (element.getAttribute("style") ?? "");
    return style;
  };
}

/** @param {Document} source @param {string} selector */
function matching(source, selector) {
  try {
    return source.querySelectorAll(selector);
  } catch {
    return []; // It has a namespace, or a comma within quotes.
  }
}

/** @param {string} selector */
function specificity(selector) {
  const count = (/** @type {RegExp} */ pattern) => selector.match(pattern)?.length ?? 0;
  return 1e6 * count(/#/g) + 1e3 * count(/[.[:]/g) + count(/(^|[\s>+~])[a-z]/gi);
}
