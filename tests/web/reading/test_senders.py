"""Who sent a message, and what one can do about them."""

import re

from playwright.async_api import expect

from tests.support.api import letter
from tests.web.letters import png
from tests.web.reading.looks import audit, choose, on_both_screens
from tests.web.tab import subjects_in

ADDRESS = "security-department@accounts.your-own-bank.example.com.attacker.example.org"
PIXEL = "http://127.0.0.1:9/pixel.png"


def newsletter(subject, **headers):
    return letter(subject, body=f'<p>Hi<img src="{PIXEL}">', Content_Type="text/html", **headers)


@on_both_screens
async def test_a_forgery_shows_its_whole_address_and_a_warning_and_can_be_blocked(host, me, screen):
    async def as_if_it_failed(route):
        failed = {"authentication": {"dkim": [], "dmarc": {"result": "fail"}}}
        await route.fulfill(json=await (await route.fetch()).json() | failed)

    raw = newsletter("Act now", sender=f"{'Your Own Bank ' * 12}<{ADDRESS}>")
    message = await me.add(raw)
    async with host.tab(me, **screen) as tab:
        await tab.route(f"**/v1/messages/{message['id']}", as_if_it_failed)
        await tab.open("Act now")
        await expect(tab.reader.get_by_role("note")).to_contain_text("may be forged")
        address = tab.reader.get_by_text(ADDRESS, exact=True)
        await expect(address).to_be_in_viewport(ratio=1)
        assert await address.evaluate("shown => shown.scrollWidth <= shown.clientWidth")
        await expect(tab.button("Always for this sender")).to_have_count(0)

        await choose(tab, "Block sender")
        await audit(tab)
        await tab.press("Enter")
        await expect(tab.button("Unblock")).to_be_visible()
        assert (await me.get("/v1/blocked-senders"))["items"] == [ADDRESS]
        await audit(tab)
        await choose(tab, "Unblock sender")
        await expect(tab.button("Unblock")).to_be_hidden()
        assert (await me.get("/v1/blocked-senders"))["items"] == []

        async with tab.page.expect_download() as started:
            await choose(tab, "Download")
        download = await started.value
        assert download.suggested_filename == "Act now.eml"
        assert (await download.path()).read_bytes() == raw


async def test_a_senders_images_load_until_that_is_taken_back_but_never_in_spam(tab):
    await tab.route(PIXEL, lambda route: route.fulfill(body=png(), content_type="image/png"))
    for subject, folder in (("March", "inbox"), ("April", "inbox"), ("Prize", "spam")):
        await tab.me.add(newsletter(subject), folder=folder)
    image = tab.frame().locator("img")
    await tab.open("March")
    await tab.button("Always for this sender").click()
    await expect(image).to_have_attribute("src", PIXEL)
    await tab.open("April")
    await expect(image).to_have_attribute("src", PIXEL)
    await expect(tab.button("Load images")).to_have_count(0)
    await tab.collection("Spam").click()
    await tab.open("Prize")
    await expect(tab.button("Load images")).to_be_visible()

    await tab.settings("General")
    await tab.button("Remove ann@example.org").click()
    await expect(tab.button("Remove ann@example.org")).to_have_count(0)
    await tab.press("Escape")
    await tab.collection("Inbox").click()
    await tab.open("April")
    await expect(tab.button("Load images")).to_be_visible()


async def test_unsubscribing_asks_first_and_then_writes_or_opens_the_lists_page(host, tab):
    page = f"{host.server.url}/healthz"
    await tab.me.add(letter("Post", List_Unsubscribe="<mailto:leave+7@example.org?subject=Bye>"))
    await tab.me.add(letter("Page", List_Unsubscribe=f"<{page}>"))
    await tab.open("Post")
    await tab.button("Unsubscribe").press("Enter")
    await expect(tab.dialog).to_contain_text(re.compile(r"to leave\+7@example.org.*Bye"))
    await audit(tab)
    assert await subjects_in(tab.me, "sent") == []
    await tab.press("Enter")
    await expect(tab.toast).to_contain_text("The list has been asked")
    assert await subjects_in(tab.me, "sent") == ["Bye"]

    await tab.open("Page")
    await tab.button("Unsubscribe").click()
    async with tab.page.context.expect_page() as opened:
        await tab.button("Open the page").click()
    await expect(await opened.value).to_have_url(page)
