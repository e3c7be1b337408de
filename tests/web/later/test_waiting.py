from playwright.async_api import expect

from tests.support.api import letter
from tests.support.later import scheduled, snoozed


async def test_a_scheduled_reply_shows_as_not_sent_and_can_be_cancelled(host, me):
    original = await me.add(letter("Plans", Message_ID="<q@x>"))
    await scheduled(me, reply_to_id=original["id"], subject="Re: Plans")
    async with host.tab(me) as tab:
        await tab.collection("Scheduled").click()
        await expect(tab.row("Re: Plans")).to_contain_text("Scheduled for")
        await expect(tab.row("Re: Plans").locator(".who")).to_contain_text("grace@x.test")
        await tab.open("Re: Plans")
        await expect(tab.reader.get_by_role("note")).to_contain_text("Not sent yet")
        await tab.button("Cancel sending").click()
        await expect(tab.button("Edit draft")).to_be_visible()
    assert (await me.get("/v1/scheduled"))["total"] == 0


async def test_snoozed_mail_shows_its_time_and_then_the_time_that_it_woke(host, me):
    id = await snoozed(me, "Ferry", received_at="2020-06-15T12:00:00Z")
    async with host.tab(me) as tab:
        await tab.collection("Snoozed").click()
        await expect(tab.row("Ferry")).to_contain_text("Snoozed until")
        await me.post("/v1/snoozed/wake", {"ids": [id]})
        await tab.collection("Inbox").click()
        await expect(tab.row("Ferry")).to_contain_text("Was snoozed")
        woke_at = (await me.get(f"/v1/messages/{id}"))["woke_at"]
        await expect(tab.row("Ferry").locator("time")).to_have_attribute("datetime", woke_at)
