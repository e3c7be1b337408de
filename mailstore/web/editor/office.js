// What Word and Google Docs write in place of ordinary markup.

/** @param {Document} source */
export function mendOfficeMarkup(source) {
  // Google Docs wraps everything in a <b> that is styled not to be bold.
  for (const wrapper of source.querySelectorAll('b[id^="docs-internal-guid"]')) {
    wrapper.replaceWith(...wrapper.childNodes);
  }
  for (const paragraph of source.querySelectorAll("li > p:only-child")) {
    if (paragraph.matches("[role=presentation]")) paragraph.replaceWith(...paragraph.childNodes);
  }
  listsFromParagraphs(source);
}

/** Word's list is a run of paragraphs, each with its level and a bullet. @param {Document} source */
function listsFromParagraphs(source) {
  /** The lists that are open, from the outermost. @type {Element[]} */
  let open = [];
  for (const paragraph of source.querySelectorAll('p[style*="mso-list"]')) {
    const level = Number(/level(\d)/.exec(paragraph.getAttribute("style") ?? "")?.[1]);
    const marker = paragraph.querySelector('[style*="mso-list"][style*="Ignore"]');
    if (!level || !marker) continue;
    const [, number, letter] = /^\s*(?:(\d+)|([a-z]+))[.)]/i.exec(marker.textContent ?? "") ?? [];
    const tag = number || letter ? "ol" : "ul";
    marker.remove();
    open = paragraph.previousElementSibling === open[0] ? open.slice(0, level) : [];
    if (open.length === level && open.at(-1)?.localName !== tag) open.pop();
    if (open.length < level) {
      const list = source.createElement(tag);
      if (Number(number) > 1) list.setAttribute("start", String(number));
      const parent = open.at(-1)?.lastElementChild;
      if (parent) parent.append(list);
      else paragraph.before(list);
      open.push(list);
    }
    const item = source.createElement("li");
    item.append(...paragraph.childNodes);
    open.at(-1)?.append(item);
    paragraph.remove();
  }
}
