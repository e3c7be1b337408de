import asyncio
import re
from datetime import timedelta
from urllib.parse import parse_qs, urlsplit

from playwright.async_api import expect

from tests.web.tab import NOON, deliver, y_of

MOST_ROWS = 45


async def shown(tab):
    """The position and id of each row in the page."""
    return await tab.rows.evaluate_all("rows => rows.map(r => [r.ariaRowIndex - 1, r.dataset.id])")


async def test_every_place_of_the_scroll_bar_shows_the_servers_rows(full):
    await full.go("#/all?sort=size")
    truth = [message["id"] for message in await full.me.walk(sort="size")]
    for share in (0.5, 1, 0.13, 0):
        await full.scroll_to(share)
        rows = await shown(full)
        assert 20 < len(rows) <= MOST_ROWS
        assert all(truth[position] == id for position, id in rows)
        assert abs(rows[len(rows) // 2][0] - share * len(truth)) < MOST_ROWS


async def test_one_request_is_out_at_a_time_however_fast_one_scrolls(full):
    held, release = [], asyncio.Event()

    async def hold(route):
        held.append(route.request.url)
        await release.wait()
        await route.continue_()

    await full.route("**/v1/threads?*", hold)
    await full.drag_thumb(0.1)
    rail = await full.page.get_by_role("scrollbar").bounding_box()
    await full.page.mouse.move(rail["x"] + 50, rail["y"] + 0.9 * rail["height"], steps=60)
    await expect(full.page.locator(".row.pending").first).to_be_attached()
    assert len(held) == 1
    assert await full.page.locator(".row").count() <= MOST_ROWS
    release.set()
    await full.settled()
    assert len(held) <= 3


async def test_a_million_rows_scroll_exactly_to_the_last(tab):
    """No test can wait for a million messages, so here alone the pages are made up."""
    total = 1_000_000
    [sample] = await deliver(tab.me, "Sample")

    async def page(route):
        query = parse_qs(urlsplit(route.request.url).query)
        start = int(query["position"][0])
        end = min(total, start + int(query["limit"][0]))
        items = [sample | {"id": f"m{n}", "subject": f"No. {n + 1}"} for n in range(start, end)]
        more = "more" if end < total else None
        await route.fulfill(json={"total": total, "position": start, "items": items, "next": more})

    await tab.route("**/v1/messages?*", page)
    await tab.go("#/inbox?sort=size")
    await tab.press("End")
    await expect(tab.row("No. 1000000")).to_be_in_viewport(ratio=0.9)
    await expect(tab.whereabouts).to_have_text("Row 1,000,000 of 1,000,000")

    await tab.press("g", "j")
    await tab.page.keyboard.type("#612,004\n")
    await expect(tab.current).to_contain_text("No. 612004")
    # The wheel moves rows by their true height, also past the end of what the browser scrolls.
    await tab.current.hover()
    for turn in range(1, 41):
        await tab.page.mouse.wheel(0, 36 * 500)
        await expect(tab.whereabouts).to_contain_text(f"Row {612_004 + 500 * turn:,} of")
    await expect(tab.row("No. 632004")).to_be_in_viewport()
    assert await tab.page.locator(".row").count() <= MOST_ROWS


async def test_rows_stay_still_while_mail_comes_and_goes_above_them(tab):
    old = await deliver(tab.me, *(f"Old {n}" for n in range(150)))
    await expect(tab.whereabouts).to_contain_text("of 150")
    await tab.scroll_to(0.5)
    watched = tab.row("Old 75")
    y = await y_of(watched)

    await deliver(tab.me, "New 1", "New 2", start=NOON + timedelta(days=1))
    await expect(tab.whereabouts).to_contain_text("of 152")
    assert await y_of(watched) == y

    await tab.me.post("/v1/batch", {"ids": [m["id"] for m in old[:9]], "destroy": True})
    await expect(tab.whereabouts).to_contain_text("of 143")
    assert await y_of(watched) == y

    # More at one stroke than the rows that the page holds.
    start = NOON + timedelta(days=30)
    flood = await deliver(tab.me, *(f"Flood {n}" for n in range(200)), folder="spam", start=start)
    await tab.me.post("/v1/batch", {"ids": [m["id"] for m in flood], "change": {"folder": "inbox"}})
    await expect(tab.whereabouts).to_contain_text("of 343")
    assert await y_of(watched) == y


async def test_the_screen_does_not_follow_a_conversation_that_moves_to_the_top(tab):
    await deliver(tab.me, *(f"Topic {n}" for n in range(150)), Message_ID="<t@example.org>")
    await expect(tab.whereabouts).to_contain_text("of 150")
    await tab.scroll_to(0.8)
    await tab.row("Topic 110").get_by_role("checkbox").click()
    y = await y_of(tab.row("Topic 112"))
    later = NOON + timedelta(days=1)
    await deliver(tab.me, "Re: Topic 110", start=later, In_Reply_To="<t@example.org>")
    await expect(tab.row("Topic 110")).to_have_count(0)
    assert abs(await y_of(tab.row("Topic 112")) - y) <= 36


async def test_new_mail_appears_at_the_top_and_in_the_counts(tab):
    await expect(tab.page.get_by_text("Your inbox is empty")).to_be_visible()
    await deliver(tab.me, "First")
    await tab.lists("First")
    await deliver(tab.me, "Second", start=NOON + timedelta(days=1))
    await tab.lists("Second", "First")
    await expect(tab.collection("Inbox").locator(".count")).to_have_text("2")
    await expect(tab.page).to_have_title("Inbox (2) – mailstore")


async def test_a_second_tab_is_live_too_and_outlives_the_first(tab):
    second = await tab.page.context.new_page()
    await second.goto(tab.page.url)
    await expect(second.get_by_text("Your inbox is empty")).to_be_visible()
    await deliver(tab.me, "For both")
    await expect(second.get_by_text("For both")).to_be_visible()
    await tab.page.close()
    await deliver(tab.me, "For the one left")
    await expect(second.get_by_text("For the one left")).to_be_visible()


async def test_landmarks_and_a_label_say_where_the_thumb_leads(full):
    year = full.page.locator(".landmarks .major").nth(2)
    text = await year.inner_text()
    assert re.fullmatch(r"20\d\d", text)
    await year.click()
    await full.settled()
    await expect(full.rows.nth(9).locator("time")).to_have_attribute(
        "datetime", re.compile(f"^{text}")
    )
    await full.drag_thumb(0.7)
    await expect(full.page.locator(".bubble")).to_have_text(re.compile(r"\w{3} 20\d\dRow [\d,]+"))
    await full.page.mouse.up()
    await expect(full.page.locator(".bubble")).to_be_hidden()

    await full.column("From").click()
    await expect(full.page.locator(".landmarks bdi").first).to_have_text("A")
    await full.column("Size").click()
    await expect(full.page.locator(".landmarks bdi").first).to_have_text(re.compile(r"\d [KM]B"))


async def test_jumping_to_a_date_or_a_name(full):
    middle = (await full.me.get("/v1/threads", position=700))["items"][0]["received_at"][:7]
    await full.whereabouts.click()
    await full.page.keyboard.type(f"{middle}\n")
    await expect(full.current.locator("time")).to_have_attribute(
        "datetime", re.compile(f"^{middle}")
    )

    await full.column("From").click()
    await full.sorted_by("sender")
    await full.button("Jump to").click()
    await full.page.keyboard.type("m\n")
    await expect(full.current.locator(".who bdi")).to_have_text(re.compile("^m", re.IGNORECASE))
