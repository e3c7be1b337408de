import { getAccount, updateAccount } from "../api/account.js";
import { account } from "../mail/account.js";
import { field } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { section, settingsForm } from "./parts.js";

export async function profileSection() {
  account.set(await getAccount());
  const { address, aliases } = account.value;
  const name = h("input", { value: account.value.name, dir: "auto", autocomplete: "name" });
  const signature = h("textarea", { rows: 3, dir: "auto" }, account.value.signature);
  const submit = async () => {
    account.set(await updateAccount({ name: name.value.trim(), signature: signature.value }));
    return "Saved";
  };
  const addresses = h("p", { class: "hint" }, [address, ...aliases].join(", "));
  const fields = [addresses, field("Name", name), field("Signature", signature)];
  return section("Profile", settingsForm("Save profile", submit, ...fields));
}
