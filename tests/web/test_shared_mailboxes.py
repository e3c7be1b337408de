"""Working in a mailbox that someone else owns, and letting others into one's own."""

import pytest
from playwright.async_api import expect

from tests.support.accounts import fresh_domain
from tests.web.axe import violations
from tests.web.composing import body
from tests.web.sharing import share, switch, switcher
from tests.web.tab import NOON, PASSWORD, deliver, subjects_in

REFRESH = "() => document.dispatchEvent(new Event('visibilitychange'))"


@pytest.fixture
async def ann(host):
    return await host.person(address=f"ann@{fresh_domain()}", name="Ann Reader")


@pytest.fixture
async def desk(host, ann):
    """Its `http` has a session, with which it can share."""
    desk = await host.person(address=f"support@{ann.account.domain}", name="Support")
    session = await desk.post(
        "/v1/sessions", {"address": desk.account.address, "password": PASSWORD}
    )
    desk.http.headers["Authorization"] = f"Bearer {session['token']}"
    await desk.patch("/v1/account", {"signature": "The help desk"})
    return desk


async def audit(tab):
    assert await violations(tab.page) == []


async def test_a_delegate_can_do_what_its_rights_allow_for_as_long_as_it_has_them(host, ann, desk):
    await deliver(ann, "Private")
    await deliver(desk, "Broken kettle", "Late parcel", sender=ann.account.address)
    await share(desk, ann, "read")
    async with host.tab(ann) as tab:
        tab.tolerate("403")
        await expect(switcher(tab)).to_contain_text("2 unread in other mailboxes")
        await tab.press("g", "m")
        await expect(tab.dialog.get_by_role("link", name="Support")).to_contain_text("Read only")
        await audit(tab)
        await tab.press("Escape")
        await switch(tab, "Support")
        await tab.lists("Broken kettle", "Late parcel")
        await tab.open("Broken kettle")
        for name in ("Compose", "Archive", "Reply", "Reply to this message", "New folder"):
            await expect(tab.button(name)).to_have_count(0)
        await tab.press("e")
        await expect(tab.toast).to_have_text("You may only read this mailbox.")
        await audit(tab)
        assert (await desk.collections())["inbox"]["unread"] == 2

        await share(desk, ann, "organise")
        await tab.page.evaluate(REFRESH)
        await tab.button("Archive").click()
        await expect(tab.toast).to_contain_text("1 conversation archived")
        await expect(tab.reader.get_by_role("heading", name="Late parcel")).to_be_visible()
        await tab.press("r")
        await expect(tab.toast).to_have_text("You may not send from this mailbox.")

        await share(desk, ann, "send")
        await tab.page.evaluate(REFRESH)
        await tab.button("Reply").click()
        await expect(tab.composer.get_by_label("From")).to_have_value(desk.account.address)
        await expect(body(tab)).to_contain_text("The help desk")
        await tab.page.keyboard.type("It is on its way.")
        await tab.press("Control+Enter")
        await expect(tab.toast).to_have_text("Sent")
        await tab.collection("Sent").click()
        await expect(tab.row("Re: Late parcel")).to_contain_text("by ann")
        await tab.open("Re: Late parcel")
        await expect(tab.reader).to_contain_text(f"Sent by {ann.account.address}")

        await desk.delete(f"/v1/shares/{ann.account.address}")
        await expect(tab.page.get_by_role("main")).to_contain_text("is not shared with you")
        assert "parcel" not in await tab.page.content()
        await tab.page.reload()
        await tab.page.get_by_role("link", name="Go to your own mailbox").click()
        await tab.lists("Re: Late parcel", "Private")
        await expect(switcher(tab)).to_have_count(0)
    assert await subjects_in(desk, "archive") == ["Broken kettle"]
    assert await subjects_in(ann, "sent") == []


async def test_nothing_crosses_from_one_mailbox_to_another(host, ann, desk):
    """The two messages have the same number, each in its own mailbox."""
    await deliver(ann, "Private")
    await deliver(desk, "Leaflet", body="<p>Of the desk</p>", Content_Type="text/html")
    await share(desk, ann, "send")
    async with host.tab(ann) as tab:
        tab.tolerate("ERR_FAILED", "401")
        own = await tab.another()
        await tab.page.bring_to_front()
        await switch(tab, "Support")
        await tab.open("Leaflet")
        await expect(tab.frame().get_by_text("Of the desk")).to_be_visible()
        await tab.press("e")
        await expect(tab.toast).to_contain_text("archived")
        await deliver(desk, "For the desk")
        await deliver(ann, "For Ann", start=NOON.replace(year=2025))
        await tab.lists("For the desk")
        await own.lists("For Ann", "Private")

        # Writing that the server lacks holds the page, and comes back only in its own mailbox.
        await tab.route("**/v1/drafts*", lambda route: route.abort())
        await tab.press("c")
        await tab.composer.get_by_label("Subject").fill("Unsaved")
        await switcher(tab).click()
        await tab.dialog.get_by_role("link", name="Ann Reader").click()
        await expect(tab.toast).to_contain_text("Your message stays open")
        await tab.page.goto(host.server.url)
        await tab.page.unroute("**/v1/drafts*")
        await tab.lists("For Ann", "Private")
        await tab.press("z")
        await expect(tab.toast).to_have_text("Nothing to undo")
        await expect(tab.composer).to_have_count(0)
        await switch(tab, "Support")
        await expect(tab.composer.get_by_label("Subject")).to_have_value("Unsaved")
        await switch(tab, "Ann Reader")
        assert await subjects_in(desk, "drafts") == ["Unsaved"]
        assert await subjects_in(ann, "drafts") == []

        # Settings are one's own in any mailbox, and signing out empties the tabs of all.
        await switch(tab, "Support")
        await tab.settings("General")
        await expect(tab.dialog.get_by_label("Name")).to_have_value("Ann Reader")
        await own.button("Sign out").click()
        await expect(tab.button("Sign in")).to_be_visible()
        assert tab.page.url == f"{host.server.url}/"


async def test_an_owner_shares_the_mailbox_in_the_settings(host, ann, desk):
    async def rights_of_ann():
        return [one["rights"] for one in (await ann.get("/v1/mailboxes"))["mailboxes"][1:]]

    async with host.tab(desk) as tab:
        tab.tolerate("404")
        await tab.settings("Sharing")
        await tab.button("Add someone").click()
        await tab.dialog.get_by_label("Address").fill("nobody")
        await tab.press("Enter")
        await expect(tab.dialog.get_by_role("alert")).to_contain_text("no such account")
        await tab.dialog.get_by_label("Address").fill(" Ann ")
        await tab.dialog.get_by_label("Read and organise").check()
        await audit(tab)
        await tab.button("Share").click()
        listed = tab.page.get_by_role("region", name="Share your mailbox").get_by_role("listitem")
        await expect(listed).to_contain_text("Read and organise")
        assert await rights_of_ann() == ["organise"]

        await tab.button("Change").click()
        await tab.dialog.get_by_label("Read, organise and send").check()
        await tab.button("Save").click()
        await expect(listed).to_contain_text("and send")
        assert await rights_of_ann() == ["send"]
        await tab.button("Remove").click()
        await tab.button("Remove", tab.dialog).click()
        await expect(listed).to_have_count(0)
        assert await rights_of_ann() == []
