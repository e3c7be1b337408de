import { getAccount } from "../api/account.js";
import { account, changeAccount } from "../mail/account.js";
import { field } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { section, settingsForm } from "./parts.js";

export async function profileSection() {
  account.set(await getAccount());
  const { address, aliases } = account.value;
  const name = h("input", { value: account.value.name, dir: "auto", autocomplete: "name" });
  const submit = async () => {
    await changeAccount({ name: name.value.trim() });
    return "Saved";
  };
  const addresses = h("p", { class: "hint" }, [address, ...aliases].join(", "));
  const fields = [addresses, field("Name", name)];
  return section("Profile", settingsForm("Save profile", submit, ...fields));
}
