"""The vacation reply and forwarding, with the banners that tell of them."""

from datetime import UTC, datetime

from playwright.async_api import expect

from tests.support.accounts import fresh_domain
from tests.web.sharing import share, switch
from tests.web.sign_in.steps import audit, let_time_pass
from tests.web.tab import PASSWORD, PHONE


async def test_a_vacation_ends_with_its_last_day_here_or_from_its_banner(host, me):
    year = datetime.now(UTC).year + 1
    async with host.tab(me, timezone_id="America/New_York", **PHONE) as tab:
        await tab.settings("Vacation")
        await tab.dialog.get_by_label("Answer new mail").check()
        await tab.dialog.get_by_label("Message").fill("Back soon.")
        await tab.dialog.get_by_label("Last day").fill("2020-01-01")
        await tab.button("Save vacation reply").click()
        await audit(tab, tab.dialog.get_by_text("The last day has passed"))
        await tab.dialog.get_by_label("Last day").fill(f"{year}-07-04")
        await tab.button("Save vacation reply").click()
        await expect(tab.dialog).to_contain_text("The reply is on")
        assert (await me.get("/v1/vacation"))["ends_at"] == f"{year}-07-05T04:00:00Z"

        await tab.press("Escape")
        await audit(tab, tab.page.get_by_text(f"The vacation reply is on until Jul 4, {year}."))
        await tab.button("End now").click()
        await expect(tab.page.locator(".banner")).to_have_count(0)
    reply = await me.get("/v1/vacation")
    assert (reply["enabled"], reply["text"]) == (False, "Back soon.")


async def test_forwarding_asks_who_it_is_and_shows_until_it_is_stopped(host, tab):
    await let_time_pass(host, tab)
    await tab.settings("Forwarding")
    await tab.button("Forward my mail").click()
    await tab.page.keyboard.type("mel@elsewhere.example\n")
    await tab.dialog.get_by_label("Password").fill(PASSWORD)
    await tab.press("Enter")
    await expect(tab.dialog).to_contain_text("A copy stays here")
    await tab.page.reload()
    await expect(tab.page.locator(".banner")).to_contain_text("forwarded to mel@elsewhere.example")
    await tab.button("Change: Forwarding").click()
    await tab.button("Stop").click()
    await expect(tab.page.locator(".banner")).to_have_count(0)
    assert (await tab.me.get("/v1/forward"))["to"] == []


async def test_a_reader_of_a_shared_mailbox_sees_its_vacation_but_none_of_its_rules(host):
    ann = await host.person(address=f"ann@{fresh_domain()}")
    desk = await host.person(address=f"support@{ann.account.domain}", name="Support")
    login = {"address": desk.account.address, "password": PASSWORD}
    session = await desk.post("/v1/sessions", login)
    desk.http.headers["Authorization"] = f"Bearer {session['token']}"
    await desk.http.put("/v1/vacation", json={"enabled": True})
    await desk.post("/v1/rules", {"q": "secret", "actions": {"forward_to": ["boss@x.test"]}})
    await share(desk, ann, "read")
    async with host.tab(ann) as tab:
        await switch(tab, "Support")
        await expect(tab.page.locator(".banner")).to_contain_text(["The vacation reply is on."])
        await expect(tab.button("End now")).to_be_hidden()
        await tab.settings("Rules")
        await expect(tab.dialog).to_contain_text("only its owner can see or change this")
        await expect(tab.button("Block a sender")).to_be_hidden()
