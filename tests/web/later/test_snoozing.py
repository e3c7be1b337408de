"""Snoozing in the client, and the picker of times."""

import re
from datetime import UTC, datetime

from playwright.async_api import expect

from tests.web.sign_in.steps import audit
from tests.web.tab import deliver, subjects_in

# The clocks in Berlin go forward on 26 March 2028 at 02:00, and back on 29 October at 03:00.
PICK = """async () => {
    const { pickTime } = await import("/web/ui/time-picker.js");
    window.picked = pickTime({ title: "When", action: "Choose" });
}"""
PICKED = "async () => (await window.picked).toISOString()"


async def type_time(tab, day, clock):
    await tab.dialog.get_by_label("Date").fill(day)
    await tab.dialog.get_by_label("Time").fill(clock)
    await tab.press("Enter")


async def test_the_picker_keeps_to_the_clock_on_the_wall_and_refuses_the_past(host, me):
    async with host.tab(me, timezone_id="Europe/Berlin") as tab:
        await tab.page.clock.set_fixed_time(datetime(2028, 3, 25, 19, tzinfo=UTC))
        await tab.page.evaluate(PICK)
        await type_time(tab, "2028-03-25", "19:59")
        await expect(tab.dialog.get_by_role("alert")).to_contain_text("That time has passed")
        await type_time(tab, "2028-03-26", "02:30")
        await expect(tab.dialog.get_by_role("alert")).to_contain_text("The clocks go forward")
        await tab.dialog.get_by_role("button", name="Tomorrow morning").click()
        assert await tab.page.evaluate(PICKED) == "2028-03-26T06:00:00.000Z"

        await tab.page.clock.set_fixed_time(datetime(2028, 10, 29, 0, 45, tzinfo=UTC))
        await tab.page.evaluate(PICK)
        await type_time(tab, "2028-10-29", "02:30")
        assert await tab.page.evaluate(PICKED) == "2028-10-29T01:30:00.000Z"


async def test_mail_is_snoozed_moved_and_woken_and_each_undo_brings_its_time_back(host, me):
    await deliver(me, "Ferry", "Lunch")
    year = datetime.now(UTC).year + 2

    async def wakes_at(*times):
        def check(answer):
            return [item["snoozed_until"] for item in answer["items"]] == list(times)

        await tab.on_server("/v1/snoozed", check)

    async with host.tab(me, timezone_id="Asia/Tokyo") as tab:
        await tab.press("j", "b")
        await audit(tab, tab.dialog)
        await tab.press("ArrowDown", "Enter")
        await tab.lists("Lunch")
        await tab.button("Undo").click()
        await tab.lists("Ferry", "Lunch")
        await wakes_at()

        await tab.tick("Ferry")
        await tab.button("Snooze").click()
        await type_time(tab, f"{year}-05-04", "09:30")
        await wakes_at(first := f"{year}-05-04T00:30:00Z")
        await tab.collection("Snoozed").click()
        await tab.open("Ferry")
        await tab.button("Change time").click()
        await expect(tab.dialog.get_by_label("Time")).to_have_value("09:30")
        await type_time(tab, f"{year}-06-01", "12:00")
        await expect(tab.toast).to_contain_text("snoozed until Jun 1")
        await tab.press("z")
        await wakes_at(first)

        await tab.open("Ferry")
        await tab.press("#")
        await expect(tab.toast).to_contain_text("moved to Trash")
        await wakes_at()
        await tab.press("z")
        await wakes_at(first)

        await tab.open("Ferry")
        await tab.button("Wake now").first.click()
        await expect(tab.toast).to_contain_text("back in the inbox")
        await tab.collection("Inbox").click()
        await expect(tab.row("Ferry")).to_contain_text("Was snoozed")
        await expect(tab.collection("Snoozed")).to_have_count(0)


async def test_undo_leaves_alone_what_was_moved_or_snoozed_anew_elsewhere(host, me):
    [ferry] = await deliver(me, "Ferry")
    named, until = {"ids": [ferry["id"]]}, f"{datetime.now(UTC).year + 2}-01-01T00:00:00Z"
    async with host.tab(me) as tab:
        await tab.tick("Ferry")
        await tab.press("b")
        await tab.dialog.get_by_role("button", name="Tomorrow morning").click()
        await expect(tab.toast).to_contain_text("snoozed until")
        await me.post("/v1/snoozed", named | {"until": until})
        await tab.press("z")
        await expect(tab.toast).to_contain_text("Not undone: 1 message had changed since")

        await tab.collection("Snoozed").click()
        await tab.open("Ferry")
        await tab.button("Wake now").first.click()
        await expect(tab.toast).to_contain_text("back in the inbox")
        await tab.press("z")
        await expect(tab.toast).to_contain_text("Undone")
        assert [item["snoozed_until"] for item in (await me.get("/v1/snoozed"))["items"]] == [until]

        await tab.open("Ferry")
        await tab.button("Wake now").first.click()
        await expect(tab.toast).to_contain_text(re.compile("^1 conversation back in the inbox"))
        await me.post("/v1/batch", named | {"change": {"folder": "archive"}})
        await tab.press("z")
        await expect(tab.toast).to_contain_text("Not undone")
    assert await subjects_in(me, "archive") == ["Ferry"]
