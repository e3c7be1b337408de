"""Back on a phone, and the way back from a search."""

from playwright.async_api import expect

from tests.web.tab import PHONE, deliver, y_of


async def back(tab):
    await tab.page.evaluate("history.back()")


async def test_back_on_a_phone_closes_what_is_on_top_and_then_goes_back(host, me):
    await deliver(me, "First", "Second")
    await deliver(me, "Filed", folder="archive")
    async with host.tab(me, **PHONE) as tab:
        tab.tolerate("401")
        page, app = tab.page, tab.page.locator(".app")
        await tab.button("Folders").click()
        await back(tab)
        await expect(app).not_to_contain_class("drawer")
        await tab.button("Folders").click()
        await tab.collection("Archive").click()

        await tab.open("Filed")
        await page.reload()
        await expect(tab.reader.get_by_role("heading")).to_have_text("Filed")
        await tab.button("More for this message").click()
        await back(tab)
        await expect(page.get_by_role("menu")).to_have_count(0)
        await tab.settings("Vacation")
        await expect(tab.button("General")).to_be_hidden()
        await back(tab)
        await expect(tab.button("Vacation")).to_be_focused()
        await back(tab)
        await expect(tab.dialog).to_have_count(0)
        await expect(app).to_contain_class("reading")
        await back(tab)
        await expect(app).not_to_contain_class("reading")
        assert page.url.endswith("#/archive")

        # What was closed by its button costs no step, and does not open again.
        await tab.open("Filed")
        await tab.settings("Rules")
        await tab.button("Close", tab.dialog).click()
        await tab.button("Back to the list").click()
        await back(tab)
        await tab.lists("First", "Second")

        await page.get_by_label("Search mail").fill("second")
        await tab.press("Enter")
        await tab.lists("Second")
        await tab.open("Second")
        await tab.button("Folders").click()
        await tab.button("Sign out").click()
        await expect(tab.button("Sign in")).to_be_visible()
        devtools = await page.context.new_cdp_session(page)
        entries = (await devtools.send("Page.getNavigationHistory"))["entries"]
        assert not any("#" in entry["url"] for entry in entries)


async def test_clearing_a_search_returns_to_the_earlier_sort_and_row(full):
    await full.column("From").click()
    await full.sorted_by("sender")
    await full.scroll_to(0.6)
    id = await full.rows.nth(12).get_attribute("data-id")
    row = full.page.locator(f".row[data-id='{id}']")
    url, y = full.page.url, await y_of(row)

    for words in ("is:unread", "has:attachment"):
        await full.page.get_by_label("Search mail").fill(words)
        await full.press("Enter")
        await full.sorted_by("date")
    await full.page.reload()
    await full.button("Clear the search").click()
    await full.sorted_by("sender")
    assert (full.page.url, await y_of(row)) == (url, y)
