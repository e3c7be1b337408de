"""Undoing a send, and sending later."""

from datetime import UTC, datetime

from playwright.async_api import expect

from tests.web.composing import attach, lose_the_answer, previews, received, write


async def hold_for(tab, seconds):
    await tab.settings("Writing")
    await tab.dialog.get_by_label("Time to undo").select_option(str(seconds))
    await tab.button("Save delay").click()
    await expect(tab.dialog.get_by_text("Saved")).to_be_visible()
    await tab.press("Escape")


async def test_undo_gives_the_draft_back_whole_or_says_that_it_is_too_late(host, tab):
    tab.tolerate("ERR_FAILED", "404", "409")
    friend = await host.person()
    await hold_for(tab, 30)
    await write(tab, friend.account.address, text="Hasty")
    await tab.button("Cc, Bcc").click()
    await tab.composer.get_by_label("Bcc", exact=True).fill(tab.me.account.address)
    await attach(tab)
    await tab.button("Send").click()
    await tab.route("**/v1/scheduled/*/cancel", lose_the_answer, times=1)
    await tab.button("Undo").click()
    await expect(tab.toast).to_contain_text("may still go out")
    await tab.press("z")
    await expect(tab.toast).to_have_text("Not sent. The message is a draft again.")
    await expect(tab.composer.locator(".person")).to_have_count(2)
    await expect(tab.composer.locator(".file")).to_contain_text("plan.txt")
    assert [(one["folder"], one["preview"]) for one in await tab.me.walk()] == [("drafts", "Hasty")]

    await tab.route("**/v1/send", lose_the_answer, times=1)
    await tab.button("Send").click()
    await expect(tab.composer.get_by_role("alert")).to_have_text("The server cannot be reached.")
    await tab.button("Send").click()
    await expect(tab.toast).to_contain_text("Sending…")
    [held] = (await tab.me.get("/v1/scheduled"))["items"]
    await tab.me.post(f"/v1/scheduled/{held['id']}/send", None)
    await tab.on_server("/v1/messages", lambda page: page["total"], in_="inbox")
    await tab.button("Undo").click()
    await expect(tab.toast).to_have_text("It is too late to undo. The message has been sent.")
    assert await previews(tab.me, "sent") == ["Hasty"]
    assert [file["name"] for file in (await received(friend))["attachments"]] == ["plan.txt"]


async def test_a_held_message_is_reported_and_goes_out_without_its_tab(host):
    me = await host.person(undo_send_seconds=1)
    async with host.tab(me) as tab:
        await write(tab, "someone@elsewhere.invalid")
        await tab.button("Send").click()
        await expect(tab.toast).to_contain_text("was not delivered")
        await expect(tab.button("Undo")).to_be_hidden()
        await write(tab, me.account.address, text="Alone")
        await tab.button("Send").click()
        await expect(tab.button("Undo")).to_be_visible()
    await tab.on_server("/v1/messages", lambda page: page["total"] == 2, in_="sent")


async def test_send_later_takes_the_time_in_the_writers_zone(host, me):
    year = datetime.now(UTC).year + 1
    async with host.tab(me, timezone_id="Asia/Tokyo") as tab:
        await write(tab, "ann@example.org")
        await tab.button("Send later").click()
        await tab.press("Escape")
        await tab.button("Send later").click()
        await tab.dialog.get_by_label("Date").fill(f"{year}-06-01")
        await tab.dialog.get_by_label("Time").fill("10:30")
        await tab.button("Schedule").click()
        await expect(tab.toast).to_contain_text(f"Scheduled for Jun 1, {year}")
        assert [one["send_at"] for one in await me.walk()] == [f"{year}-06-01T01:30:00Z"]
        await tab.button("Undo").click()
        await expect(tab.composer.get_by_label("Subject")).to_have_value("Hello")
