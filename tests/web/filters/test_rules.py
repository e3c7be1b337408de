"""Making, ordering and running rules."""

from playwright.async_api import expect

from tests.web.sign_in.steps import audit
from tests.web.tab import deliver, subjects_in


def box(tab, label):
    return tab.dialog.get_by_role("textbox", name=label, exact=True)


async def choose(tab, menu, item):
    await tab.button(menu).click()
    await tab.page.get_by_role("menuitem", name=item).click()


async def test_a_rule_is_made_from_a_message_run_on_old_mail_and_undone(host, me):
    await deliver(me, "March bill", "<i>April</i> bill", "Outage", sender="water@example.org")
    async with host.tab(me) as tab:
        tab.tolerate("422")
        await tab.open("March bill")
        await choose(tab, "More for this message", "Filter messages like this")
        await expect(box(tab, "From")).to_have_value("water@example.org")
        await expect(tab.dialog).to_contain_text("3 messages here match")
        await box(tab, "Subject has").fill("bill")
        await expect(box(tab, "As a search")).to_have_value("from:water@example.org subject:bill")
        await expect(tab.dialog).to_contain_text("2 messages here match")
        await audit(tab, tab.dialog.get_by_text("<i>April</i> bill"))
        await tab.button("Save rule").click()
        await expect(tab.dialog.get_by_role("alert")).to_contain_text("at least one action")

        await tab.button("New folder", tab.dialog).click()
        await tab.page.keyboard.type("Bills\n")
        await tab.dialog.get_by_label("Also run it").check()
        await tab.button("Save rule").click()
        await tab.button("Run rule").click()
        await expect(tab.dialog).to_contain_text("2 messages changed")
        [rule] = (await me.get("/v1/rules"))["items"]
        assert len(await subjects_in(me, rule["actions"]["folder"])) == 2
        await tab.button("Undo", tab.dialog).click()
        await expect(tab.dialog).to_contain_text("Undone")
        assert len(await subjects_in(me, "inbox")) == 3


async def test_a_search_becomes_a_rule_that_keeps_its_meaning_and_is_ordered_and_switched(host, me):
    await me.post("/v1/rules", {"name": "Old", "q": "old", "actions": {"seen": True}})
    await me.http.put("/v1/scripts/phone", json={"source": "keep;", "active": True})
    async with host.tab(me, color_scheme="dark") as tab:
        await tab.press("/")
        await tab.page.keyboard.type('from:ann OR from:bob to:(a@x.test OR "Bo Li") -ad\n')
        await tab.button("Make a rule from this search").click()
        await expect(box(tab, "From")).to_have_value("")
        await expect(box(tab, "To")).to_have_value("a@x.test, Bo Li")
        await expect(box(tab, "Has the words")).to_have_value("from:ann OR from:bob")
        await box(tab, "Does not have").fill("ad, special offer")
        await box(tab, "Name of the rule (optional)").fill("New")
        await tab.dialog.get_by_label("Star", exact=True).check()
        await tab.press("Enter")
        await expect(tab.toast).to_contain_text("The rule is saved")

        await tab.settings("Rules")
        await audit(tab, tab.dialog.get_by_text("The filter script “phone”"))
        elsewhere = {"name": "First", "q": "first", "actions": {"seen": True}}
        first = f"/v1/rules/{(await me.post('/v1/rules', elsewhere))['id']}"
        await me.http.patch(first, json={"position": 0})
        await choose(tab, "More for “New”", "Move up")
        await expect(tab.dialog.locator(".rules bdi")).to_have_text(["First", "New", "Old"])
        await me.http.delete(first)
        await expect(tab.button("More for “New”")).to_be_focused()
        await tab.dialog.get_by_role("switch", name="Old").press("Space")
        await expect(tab.dialog).to_contain_text("“Old” is off")
        new, old = (await me.get("/v1/rules"))["items"]
        assert new["q"] == 'to:(a@x.test OR "Bo Li") -(ad OR "special offer") from:ann OR from:bob'
        assert (new["enabled"], old["enabled"]) == (True, False)
        await choose(tab, "More for “Old”", "Delete")
        await tab.button("Delete", tab.dialog).click()
        await expect(tab.dialog.locator(".rules bdi")).to_have_text(["New"])

        await tab.button("Block a sender").click()
        await tab.page.keyboard.type("pests.example\n")
        await tab.button("Unblock @pests.example").click()
        await expect(tab.dialog).to_contain_text("is no longer blocked")
    assert (await me.get("/v1/blocked-senders"))["items"] == []


async def test_what_is_typed_into_a_field_never_widens_the_rule(host, me):
    await deliver(me, "News", sender="Ann Baker <ann@example.org>")
    async with host.tab(me) as tab:
        tab.tolerate("422")
        await tab.settings("Rules")
        await tab.button("New rule").click()
        await box(tab, "From").fill("Baker, Bob <bob@example.org>")
        await box(tab, "Subject has").fill("„x“ OR «news»")
        search = 'from:bob@example.org subject:"x OR news"'
        await expect(box(tab, "As a search")).to_have_value(search)
        await box(tab, "Subject has").fill("***")
        await tab.dialog.get_by_label("Move to").select_option("Trash")
        await tab.button("Save rule").click()
        await expect(tab.dialog.get_by_role("alert")).to_contain_text("has no letter or digit")
    assert (await me.get("/v1/rules"))["items"] == []


async def test_what_another_tab_changed_in_a_rule_is_neither_overwritten_nor_run_unseen(host, me):
    await deliver(me, "Bill")
    home = await me.make("folder", "Home")
    rule = await me.post("/v1/rules", {"name": "Old", "q": "bill", "actions": {"seen": True}})
    path = f"/v1/rules/{rule['id']}"
    async with host.tab(me) as tab:
        await tab.settings("Rules")
        await choose(tab, "More for “Old”", "Run on existing mail")
        await expect(tab.dialog).to_contain_text("1 message here matches")
        await me.patch(path, {"actions": {"trash": True}})
        await tab.button("Run rule").click()
        await expect(tab.dialog.get_by_role("alert")).to_contain_text("changed elsewhere")
        assert await subjects_in(me, "inbox") == ["Bill"]
        await tab.press("Escape")

        await tab.dialog.get_by_text("Move to Trash").click()
        await tab.dialog.get_by_label("Star", exact=True).check()
        await me.patch(path, {"q": "invoice", "actions": {"folder": home}})
        await tab.button("Save rule").click()
        await expect(tab.dialog).to_contain_text("invoice → Move to Home, star")
        await tab.press("Escape")

        await tab.collection("Home").hover()
        await tab.button("Edit Home").click()
        await tab.button("Delete this folder").click()
        await expect(tab.dialog).to_contain_text("“Old” can then no longer file new mail there")
