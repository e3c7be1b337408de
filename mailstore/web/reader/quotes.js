// Which quotations are folded away: those that repeat what a reply answers. In a forward or a
// notice the quotation is the news, so when in doubt it stays in view.

/** @import { Message } from "../api/types.js" */

const REPLY = /^(re|aw|antw|sv|vs|res|odp|r|ynt|отв|ответ|回复|回覆|答复)$/i;
const FORWARD = /^(fwd?|wg|tr|rv|enc|i|vb|vl|pd|doorst|ilt|пересл|转发|轉寄|転送)$/i;
/** The first prefix of a subject, after any tag of a mailing list. */
const PREFIX = /^(?:\s*\[[^\]]*\])*\s*(\p{L}+)\s*(?:\[\d+\])?[:：]/u;
const ATTRIBUTION =
  /(wrote|writes|schrieb.*|schreef.*|skrev.*|écrit|escribió|escreveu|scritto|napisał.*|пишет|писал.*|写道|\S@\S.*)\s?[:：]\s*$/;
const FORWARDED = /^\W*(begin )?forwarded message\W*$/im;
const ORIGINAL = /^(-{3,} ?Original Message ?-{3,}|_{20,})\s*$/i;
/** A quotation this short, with an answer after it, is part of the reading. */
const SHORT_QUOTE = 4;

/** @param {Message} message */
export function isReply({ subject, in_reply_to }) {
  const prefix = PREFIX.exec(subject)?.[1] ?? "";
  return REPLY.test(prefix) || (in_reply_to.length > 0 && !FORWARD.test(prefix));
}

/** Whether a text ends in "Ann wrote:". @param {string} text */
const attributes = (text) => ATTRIBUTION.test(text.trimEnd().slice(-200));

/**
 * Cuts plain text into runs of own and quoted lines. A quotation takes its "Ann wrote:" along.
 * @param {string} text
 * @param {boolean} reply
 */
export function runs(text, reply) {
  const lines = text.trimEnd().split(/\r?\n/);
  /** @type {{quoted: boolean, lines: string[]}[]} */
  const result = [];
  let original = false;
  lines.forEach((line, index) => {
    original ||= reply && ORIGINAL.test(line) && /^\S+ ?:/.test(lines[index + 1] ?? "");
    const next = lines[index + 1] || lines[index + 2] || "";
    const quoted = original || line.startsWith(">") || (next.startsWith(">") && attributes(line));
    const last = result.at(-1);
    const own = original ? line : line.replace(/^> ?/, "");
    if (last && (last.quoted === quoted || !line.trim())) last.lines.push(own);
    else if (line.trim()) result.push({ quoted, lines: [own] });
  });
  return result.map(({ quoted, lines }, index) => {
    const answered = index < result.length - 1 && lines.length <= SHORT_QUOTE;
    // "The log says:" points at what follows, and "Ann wrote:" does not.
    const pointedAt =
      /[:：]\s*$/.test(result[index - 1]?.lines.findLast((line) => line.trim()) ?? "") &&
      !attributes(lines[0] ?? "");
    const repeats = reply && result.length > 1 && !FORWARDED.test(lines[0] ?? "");
    return { text: lines.join("\n"), quoted, folded: quoted && repeats && !answered && !pointedAt };
  });
}

/** The quotation that ends a reply in HTML, after words of its own. @param {HTMLElement} body */
export function closingQuote(body) {
  const quote = [...body.querySelectorAll("blockquote")].findLast(
    (element) => !element.parentElement?.closest("blockquote"),
  );
  if (!quote) return null;
  const range = body.ownerDocument.createRange();
  range.selectNodeContents(body);
  range.setStartAfter(quote);
  if (range.toString().trim()) return null;
  range.selectNodeContents(body);
  range.setEndBefore(quote);
  const before = range.cloneContents();
  for (const sheet of before.querySelectorAll("style")) sheet.remove();
  const words = before.textContent?.trim() ?? "";
  // Apple Mail puts the attribution inside the quotation.
  const opening = quote.textContent?.trim().slice(0, 200) ?? "";
  const attributed = attributes(words) || /\bwrote:/.test(opening);
  return words && attributed && !FORWARDED.test(words) ? quote : null;
}
