import { getAccount } from "../api/account.js";
import { h } from "../ui/dom.js";
import { size } from "../ui/format.js";
import { section } from "./parts.js";

export async function spaceSection() {
  const { usage, quota } = await getAccount();
  if (!quota) return section("Space used", h("p", {}, `${size(usage)}, with no limit`));
  const bar = h("progress", { value: usage, max: quota, "aria-label": "Share of the quota" });
  return section("Space used", h("p", {}, `${size(usage)} of ${size(quota)}`), bar);
}
