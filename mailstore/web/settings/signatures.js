import { getAccount } from "../api/account.js";
import { account, changeAccount, ownAddresses } from "../mail/account.js";
import { field } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { section, settingsForm } from "./parts.js";

export async function signaturesSection() {
  account.set(await getAccount());
  const { signatures } = account.value;
  // An address that is gone is listed until its signature is removed.
  const addresses = [...new Set([...ownAddresses(account.value), ...Object.keys(signatures)])];
  let usual = account.value.signature;
  /** With null, an address has the usual one. @type {Record<string, string | null>} */
  let changes = {};

  const options = addresses.map((address) => h("option", {}, address));
  const whose = h("select", {}, h("option", { value: "" }, "All addresses"), ...options);
  const own = h("input", { type: "checkbox" });
  const choice = h("label", { class: "check" }, own, "This address has its own signature");
  const text = h("textarea", { rows: 4, dir: "auto" });
  const draw = () => {
    const special = { ...account.value.signatures, ...changes }[whose.value] ?? null;
    choice.hidden = !whose.value;
    own.checked = special !== null;
    text.value = special ?? usual;
  };
  const change = (/** @type {string | null} */ signature) => {
    changes = { ...changes, [whose.value]: signature };
    own.checked = signature !== null;
  };
  whose.addEventListener("change", draw);
  own.addEventListener("change", () => {
    change(own.checked ? text.value : null);
    draw();
  });
  text.addEventListener("input", () => {
    if (whose.value) change(text.value);
    else usual = text.value;
  });
  const submit = async () => {
    const saved = changes;
    await changeAccount({ signature: usual, signatures: saved });
    if (changes === saved) changes = {};
    return "Saved";
  };
  draw();
  const fields = [addresses.length > 1 && field("For", whose), field("Signature", text), choice];
  return section("Signatures", settingsForm("Save signature", submit, ...fields));
}
