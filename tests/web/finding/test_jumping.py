"""The rail's labels and the jump box lead to the very row that they name."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from playwright.async_api import expect

from tests.web.tab import deliver

ZONE = "Pacific/Kiritimati"

READ = """async (texts) => {
    const { isoPeriod, readPeriod } = await import("/web/list/typed-dates.js");
    return texts.map(readPeriod).map((period) => period && isoPeriod(period));
}"""

EVERYWHERE = {
    "2019": "2019",
    **dict.fromkeys(["Mar 2019", "march, 2019", "03/2019", "2019-03", "2019 Mar"], "2019-3"),
    **dict.fromkeys(["12 March 2019", "Mar 12th, 2019", "2019-03-12", "12 mar 19"], "2019-3-12"),
    **dict.fromkeys(["25.3.2019", "3/25/2019", "25/3/19"], "2019-3-25"),
    **dict.fromkeys(["yesterday", "29 Feb"], "2024-2-29"),
    "Sept": "2023-9",
    "last month": "2024-2",
    **dict.fromkeys(["soon", "", "7", "31 Feb 2019", "13/2019", "2019-00", "1.2.3.2019"]),
    **dict.fromkeys(["May June", "2019-14-03", "20190", "2019 2020"]),
}
BY_LOCALE = {
    "en-US": {"12.3.2019": "2019-12-3"},
    "de-DE": {"12.3.2019": "2019-3-12", "12. März 2019": "2019-3-12", "Gestern": "2024-2-29"},
    "ru-RU": {"12 мая 2019 г.": "2019-5-12", "май 2019": "2019-5"},
    "ja-JP": {"2019年3月12日": "2019-3-12"},
}


@pytest.mark.parametrize("locale", BY_LOCALE)
async def test_dates_are_read_as_people_type_them(host, locale):
    async with await host.browser.new_context(locale=locale, timezone_id=ZONE) as context:
        page = await context.new_page()
        await page.clock.set_fixed_time(datetime(2024, 2, 29, 12, tzinfo=UTC))  # 1 March there
        await page.goto(f"{host.server.url}/healthz")
        dates = EVERYWHERE | BY_LOCALE[locale]
        assert dict(zip(dates, await page.evaluate(READ, list(dates)), strict=True)) == dates


async def test_the_jump_box_says_what_it_understood_and_what_is_not_there(tab):
    await deliver(tab.me, "Apples", "Pears")
    await deliver(tab.me, "Old", start=datetime(2019, 3, 12, tzinfo=UTC))
    await tab.lists("Apples", "Pears", "Old")
    box, refusal = tab.dialog.get_by_role("textbox"), tab.dialog.get_by_role("alert")

    async def jump(text):
        await box.fill(text)
        await tab.press("Enter")

    await tab.press("g", "j")
    await jump("soon")
    await expect(refusal).to_contain_text("“soon” is not a date.")
    await box.fill("04/2019")
    await expect(tab.dialog).to_contain_text("Goes to April 2019.")
    await tab.press("Enter")
    await expect(tab.toast).to_contain_text("This list has no mail from April 2019.")
    await expect(tab.current).to_contain_text("Old")

    await tab.column("Subject").click()
    await tab.sorted_by("subject")
    await tab.press("g", "j")
    await jump("Plums")
    await expect(refusal).to_have_text("No subject in this list begins with “Plums”.")
    await jump("PÉ")
    await expect(tab.current).to_contain_text("Pears")

    await tab.column("Size").click()
    await tab.sorted_by("size")
    await tab.press("g", "j")
    await jump("big")
    await expect(refusal).to_contain_text("“big” is not a size.")
    await jump("1,5 MB")
    await expect(tab.current).to_have_attribute("aria-rowindex", "1")


def month_of(row):
    return datetime.fromisoformat(row["received_at"]).astimezone(ZoneInfo(ZONE)).strftime("%Y-%m")


def is_reached(label, row, sort, order):
    if sort == "date":
        return month_of(row).startswith(label)
    if sort == "sender":
        return (row["from"]["name"] or row["from"]["email"]).upper().startswith(label)
    number, unit = label.split()
    size = int(number) * {"B": 1, "KB": 1 << 10, "MB": 1 << 20}[unit]
    return row["size"] <= size if order == "desc" else row["size"] >= size


async def test_a_label_of_the_rail_leads_to_its_first_row_with_one_request(host, hoarder):
    async with host.tab(hoarder, timezone_id=ZONE) as tab:
        asked = []
        tab.page.on("request", lambda request: "limit=" in request.url and asked.append(request))
        for path, sort in (
            ("/v1/threads", "date"),
            *(("/v1/messages", sort) for sort in ("sender", "size", "date")),
        ):
            if (path, sort) == ("/v1/messages", "date"):
                await tab.page.evaluate("localStorage['mailstore.conversations'] = false")
            rows = await hoarder.walk(path, sort=sort, order="asc", limit=500)
            for order, listed in (("asc", rows), ("desc", rows[::-1])):
                await tab.go(f"#/all?sort={sort}&order={order}")
                mark = tab.page.locator(".landmarks .major").nth(1)
                label = await mark.inner_text()
                first = next(
                    n for n, row in enumerate(listed) if is_reached(label, row, sort, order)
                )
                asked.clear()
                await mark.click()
                await expect(tab.whereabouts).to_contain_text(f"Row {first + 1:,} of")
                await tab.settled()
                assert sum("seek=" in request.url for request in asked) == 1
