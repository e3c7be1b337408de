import { getSource, sourceUrl } from "../api/mailbox.js";
import { openDialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { size } from "../ui/format.js";

const MOST_SHOWN = 256 * 1024;
const CHARSET = /\bcharset\s*=\s*["']?([\w:.-]+)/i;
const BOUNDARY = /\bboundary\s*=\s*(?:"([^"\r\n]+)"|([^\s;]+))/gi;
/** Labels that cannot be true of 8-bit text that is read as it stands. */
const UNTELLING = /^((us-)?ascii|utf-?(8|16.*))$/i;

/** @param {string} id */
export async function showSource(id) {
  const source = await getSource(id);
  const text = decodeSource(await source.slice(0, MOST_SHOWN).arrayBuffer());
  const cut = source.size > MOST_SHOWN && `The first ${size(MOST_SHOWN)} of `;
  openDialog(
    "Original message",
    "large",
    h("pre", { class: "source", tabindex: 0, role: "group", "aria-label": "Source" }, text),
    h(
      "footer",
      {},
      h("span", { class: "faint grow" }, cut, size(source.size)),
      h("a", { class: "button", href: sourceUrl(id), download: "message.eml" }, "Download"),
    ),
  );
}

/** Each MIME part may have a charset of its own, and a header may be in UTF-8 beside it. */
function decodeSource(/** @type {ArrayBuffer} */ buffer) {
  // One character for each byte, so that a place in this is a place in the bytes.
  const bytewise = new TextDecoder("windows-1252").decode(buffer);
  const boundaries = new Set([...bytewise.matchAll(BOUNDARY)].map((at) => `--${at[1] ?? at[2]}`));
  const starts = [...bytewise.matchAll(/^--.*/gm)]
    .filter(([line]) => boundaries.has(line.trimEnd()))
    .map(({ index }) => index);
  const usual = CHARSET.exec(bytewise)?.[1];
  const parts = [0, ...starts].map((start, index) => {
    const part = bytewise.slice(start, starts[index]);
    const bytes = new Uint8Array(buffer, start, part.length);
    const label = CHARSET.exec(part)?.[1];
    const body = /\n\r?\n|$/.exec(part)?.index;
    const header =
      asUtf8(bytes.subarray(0, body)) ?? decode(bytes.subarray(0, body), label ?? usual);
    return header + decode(bytes.subarray(body), label);
  });
  return parts.join("");
}

/** As the label says, or else as UTF-8, or else as windows-1252. */
function decode(/** @type {Uint8Array} */ bytes, label = "ascii") {
  const labelled = UNTELLING.test(label) ? null : attempt(() => new TextDecoder(label));
  if (labelled) return labelled.decode(bytes);
  const lenient = new TextDecoder().decode(bytes, { stream: true });
  const hasUtf8 = /[^\p{ASCII}\ufffd]/u.test(lenient);
  return hasUtf8 ? lenient : new TextDecoder("windows-1252").decode(bytes);
}

/** @param {Uint8Array} bytes */
const asUtf8 = (bytes) => attempt(() => new TextDecoder("utf-8", { fatal: true }).decode(bytes));

/** A decoder throws at a label that it does not know, and at bytes. @template T @param {() => T} work */
function attempt(work) {
  try {
    return work();
  } catch {
    return null;
  }
}
