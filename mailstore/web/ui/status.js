// A modal dialog covers the page's notices, so what is done inside one is reported inside it.

import { Problem } from "../api/http.js";
import { fill, h } from "./dom.js";
import { number } from "./format.js";

/** @typedef {(step: {done: number, total: number | null}) => void} Advance */

/** A line that runs one piece of work at a time, and shows its progress and what came of it. */
export function statusLine() {
  const said = h("p", { class: "status-line", role: "status" });
  const refusal = h("p", { class: "refusal", role: "alert" });
  let queue = Promise.resolve();
  /** @type {Advance} */
  const advance = ({ done, total }) => {
    const bar = h("progress", { "aria-label": "Progress", value: total ? done / total : null });
    const figures = total && `${number(done)} of ${number(total)}`;
    fill(said, bar, h("span", { "aria-hidden": true }, figures || ""));
  };
  /** @param {(advance: Advance) => Promise<string>} work says what happened */
  const attempt = async (work) => {
    fill(said);
    fill(refusal);
    try {
      fill(said, await work(advance));
    } catch (error) {
      fill(said);
      if (!(error instanceof Problem)) return reportError(error);
      fill(refusal, error.message);
    }
  };
  /** @type {typeof attempt} */
  const run = (work) => {
    queue = queue.then(() => attempt(work));
    return queue;
  };
  return { element: h("div", { class: "status" }, said, refusal), run };
}
