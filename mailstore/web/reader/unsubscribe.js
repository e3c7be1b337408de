// Leaving a mailing list, by the quietest way that the message offers. Each way asks first.

/** @import { Message } from "../api/types.js" */
/** @import { Child } from "../ui/dom.js" */

import { freshKey } from "../api/http.js";
import { unsubscribe } from "../api/reading.js";
import { isMine } from "../mail/account.js";
import { needs } from "../mail/rights.js";
import { button } from "../ui/controls.js";
import { ask } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { nameOf } from "../ui/format.js";
import { toast } from "../ui/toast.js";
import { isForged } from "./sender.js";

const DOUBT = "This message may be spam. Unsubscribing tells its sender that your address is read.";
const LONGEST_QUOTE = 300;

/** @param {Message | undefined} message */
export function unsubscribeLink(message) {
  if (!message?.unsubscribe || isMine(message.from)) return null;
  return button("Unsubscribe", () => offer(message), { class: "link", ...needs("send") });
}

/** @param {Message} message */
async function offer(message) {
  const { id, from, folder, authentication } = message;
  const { url, mailto, one_click } = message.unsubscribe ?? {};
  const title = `Unsubscribe from ${nameOf(from)}?`;
  const doubt = (folder === "spam" || isForged(message)) && h("p", { class: "forged" }, DOUBT);
  const key = freshKey();
  /** @param {"one_click" | "mailto"} method @param {Child[]} explanation */
  const byServer = (method, ...explanation) => {
    const submit = async () => {
      await unsubscribe(id, method, key);
      toast("The list has been asked to unsubscribe you. That can take a few days.");
    };
    const other = url && h("p", { class: "hint" }, "You can also use ", pageLink(url), ".");
    return ask({ title, action: "Unsubscribe", submit }, doubt, ...explanation, other);
  };

  const isSigned = authentication?.dkim.some(({ result }) => result === "pass");
  if (url && one_click && isSigned) {
    await byServer("one_click", h("p", {}, "The server will ask ", host(url), " for you."));
  } else if (mailto) {
    await byServer("mailto", ...described(mailto));
  } else if (url) {
    const submit = () => open(url, "_blank", "noopener,noreferrer");
    const text = h("p", {}, "This list has you unsubscribe on its page at ", host(url), ".");
    await ask({ title, action: "Open the page", submit }, doubt, text);
  }
}

/** @param {string} url */
const host = (url) =>
  h("strong", { class: "address" }, URL.canParse(url) ? new URL(url).hostname : url);

/** @param {string} href */
const pageLink = (href) =>
  h("a", { href, target: "_blank", rel: "noopener noreferrer" }, "the list’s own page");

/** The mail that will be sent in the user's name, whose words the list chose. @param {string} uri */
function described(uri) {
  const [path = "", ...query] = uri.slice("mailto:".length).replaceAll("+", "%2B").split("?");
  const fields = [...new URLSearchParams(query.join("?"))];
  const to = new URLSearchParams(`to=${path.replaceAll("&", "%26")}`).get("to")?.split(",")[0];
  const words = ["subject", "body"].flatMap((wanted) => {
    const text = fields.find(([name]) => name.toLowerCase() === wanted)?.[1];
    return text ? [text.length > LONGEST_QUOTE ? `${text.slice(0, LONGEST_QUOTE)}…` : text] : [];
  });
  return [
    h(
      "p",
      {},
      "A message will be sent from your address to ",
      h("strong", { class: "address" }, to),
      ".",
    ),
    words.length > 0 && h("pre", { class: "source" }, words.join("\n\n")),
  ];
}
