"""Signing out always works, and leaves nothing to the next person at the browser."""

from playwright.async_api import expect

from loadtest.harness.chromium import sign_in
from mailstore.accounts import lifecycle, tokens
from tests.support.servers import eventually
from tests.web.composing import body, expect_words
from tests.web.tab import PASSWORD, Tab, deliver

SECRET = "divorce"
STORED = "JSON.stringify([{ ...localStorage }, { ...sessionStorage }])"


async def search(tab, text):
    await tab.page.get_by_label("Search mail").fill(text)
    await tab.press("Enter")
    await tab.settled()


async def signed_out(*tabs):
    for tab in tabs:
        await expect(tab.button("Sign in")).to_be_visible()
        await shows_nothing(tab)


async def shows_nothing(tab):
    page = tab.page
    fields = await page.evaluate("[...document.querySelectorAll('input')].map((i) => i.value)")
    seen = [page.url, await page.title(), await page.content(), await page.evaluate(STORED)]
    assert not any(SECRET in text for text in seen + fields)


async def second(tab):
    other = Tab(await tab.page.context.new_page(), tab.me)
    await other.page.goto(tab.page.url)
    await other.settled()
    return other


async def write(tab):
    await tab.button("Compose").click()
    await body(tab).fill(SECRET)


async def has_no_session(host, me):
    return not any(token.is_session for token in await tokens.tokens_of(host.engine, me.account))


async def test_history_holds_no_search_after_signing_out(host, tab):
    tab.tolerate("401")
    await search(tab, SECRET)
    other = await second(tab)
    await search(tab, f"{SECRET} lawyer")
    await tab.button("Sign out").click()
    await signed_out(tab, other)
    for page in (tab.page, other.page):
        devtools = await page.context.new_cdp_session(page)
        entries = (await devtools.send("Page.getNavigationHistory"))["entries"]
        assert not any(SECRET in entry["url"] + entry["title"] for entry in entries)
    assert await has_no_session(host, tab.me)


async def test_back_shows_the_next_person_no_search_from_an_earlier_page(host, tab):
    tab.tolerate("401")
    await search(tab, SECRET)
    await tab.page.goto(f"{host.server.url}/?another-page")
    await tab.button("Sign out").click()
    await signed_out(tab)
    await sign_in(tab.page, (await host.person()).account.address, PASSWORD)
    async with tab.page.expect_event("load"):
        await tab.page.evaluate("history.back()")
    await tab.settled()
    await shows_nothing(tab)


async def test_signing_out_works_while_the_server_is_away(host, tab):
    tab.tolerate("ERR_", "401", "favicon")
    await deliver(tab.me, SECRET)
    await tab.lists(SECRET)
    other, context = await second(tab), tab.page.context
    await context.route("**/*", lambda route: route.abort())
    await write(other)
    await tab.button("Sign out").click()
    await tab.button("Cancel", tab.dialog).click()
    await expect_words(other, SECRET)
    await tab.button("Sign out").click()
    await tab.button("Sign out", tab.dialog).click()
    await signed_out(tab, other)

    await other.page.close()
    await tab.page.goto("about:blank")
    await context.unroute_all()
    assert (await tab.page.goto(f"{host.server.url}/v1/messages")).status == 401
    await context.clear_cookies(name="mailstore_key")
    assert (await tab.page.reload()).status == 401


async def test_the_server_ends_the_session_once_it_is_back(host, tab):
    tab.tolerate("ERR_", "401")
    await tab.route("**/*", lambda route: route.abort(), in_every_tab=True)
    await tab.button("Sign out").click()
    await signed_out(tab)
    await tab.page.goto("about:blank")
    await tab.page.context.unroute_all()
    assert not await has_no_session(host, tab.me)
    await tab.page.goto(host.server.url)
    await eventually(lambda: has_no_session(host, tab.me))
    await sign_in(tab.page, tab.me.account.address, PASSWORD)


async def test_a_full_mailbox_does_not_keep_one_signed_in(host):
    async with host.tab(await host.person(quota=1)) as tab:
        tab.tolerate("507", "401")
        await write(tab)
        await tab.button("Sign out").click()
        await tab.button("Sign out", tab.dialog).click()
        await signed_out(tab)
        assert await has_no_session(host, tab.me)


async def test_what_can_be_saved_is_saved_without_a_question(tab):
    tab.tolerate("401")
    await write(tab)
    await tab.button("Sign out").click()
    await signed_out(tab)
    assert [draft["preview"] for draft in await tab.me.walk(in_="drafts")] == [SECRET]


async def test_leaving_an_ended_session_asks_about_unsaved_text_and_deletes_it(host, tab):
    tab.tolerate("401")
    await tab.button("Compose").click()
    await lifecycle.update(host.engine, tab.me.account.id, suspended=True)
    await body(tab).fill(SECRET)
    await expect(tab.page.get_by_text("Your session has ended")).to_be_visible()
    await tab.button("Use another account").click()
    await tab.button("Sign out", tab.dialog).click()
    await signed_out(tab)
    assert await has_no_session(host, tab.me)


async def test_one_can_sign_out_of_a_page_that_waits_for_the_store(host, tab):
    tab.tolerate("503")
    await tab.route("**/v1/account", lambda route: route.fulfill(status=503))
    await tab.page.reload()
    await expect(tab.page.get_by_text("Waiting for the server")).to_be_visible()
    await tab.button("Sign out").click()
    await signed_out(tab)
    assert await has_no_session(host, tab.me)


async def test_anothers_sign_in_empties_a_tab_and_keeps_its_unsaved_text(host, tab):
    tab.tolerate("ERR_", "401")
    await tab.route("**/v1/drafts", lambda route: route.abort())
    await write(tab)
    await tab.page.context.clear_cookies()
    other = await tab.page.context.new_page()
    await other.goto(host.server.url)
    await sign_in(other, (await host.person()).account.address, PASSWORD)
    await expect(tab.composer).to_have_count(0)
    assert SECRET in await other.evaluate(STORED)
