// The mail that a condition matches, kept current while it is typed.

/** @import { Preview } from "../api/filters.js" */

import { getPreview } from "../api/filters.js";
import { Problem } from "../api/http.js";
import { fill, h, set } from "../ui/dom.js";
import { counted, nameOf, shortDate, subjectOf } from "../ui/format.js";

const SHOWN = 5;

/** @param {() => {q: string, tz: string, in?: string}} condition */
export function livePreview(condition) {
  const tally = h("p", { role: "status" });
  const rows = h("ul", {});
  const element = h("div", { class: "rule-preview" }, tally, rows);
  /** @type {Promise<Preview> | undefined} */
  let latest;

  /** @param {string} text @param {Preview} [preview] */
  const draw = (text, preview) => {
    fill(tally, text);
    fill(rows, ...(preview?.items ?? []).map(row));
  };
  const refresh = async () => {
    const query = condition();
    const mine = query.q ? getPreview({ ...query, limit: SHOWN }) : undefined;
    latest = mine;
    const answer = await mine?.catch((error) => {
      if (error instanceof Problem) return error;
      throw error;
    });
    if (mine !== latest) return;
    set(tally, { class: answer instanceof Problem ? "refusal" : null });
    if (answer instanceof Problem) draw(answer.message);
    else if (answer) draw(tallyOf(answer), answer);
    else draw("Fill in a field to see which of your mail matches.");
  };
  refresh();
  return { element, refresh, shown: () => latest };
}

/** @param {Preview} preview */
function tallyOf({ total, total_exact }) {
  if (!total) return "None of the mail that is here matches.";
  const verb = total === 1 ? "matches" : "match";
  return `${total_exact ? "" : "At least "}${counted(total, "message")} here ${verb}.`;
}

/** @param {Preview["items"][number]} message */
function row(message) {
  return h(
    "li",
    {},
    h("bdi", {}, nameOf(message.from)),
    h("bdi", {}, subjectOf(message)),
    h("small", {}, shortDate(message.received_at)),
  );
}
