from playwright.async_api import expect

from tests.web.composing import body
from tests.web.tab import deliver, hosting, y_of


async def test_a_day_with_mailstore_on_each_engine(browser, store_url):
    async with hosting(browser, store_url) as host:
        me, friend = await host.person(generated_mail=600), await host.person()
        async with host.tab(me) as tab:
            await tab.go("#/all")
            await tab.scroll_to(0.5)
            await tab.rows.nth(15).locator(".date").click()
            y = await y_of(tab.current)
            await tab.column("Size").click()
            await tab.sorted_by("size")
            await expect(tab.current).to_be_in_viewport()
            await tab.column("Date").click()
            await tab.sorted_by("date")
            assert await y_of(tab.current) == y

            await tab.collection("Inbox").click()
            await me.add(
                b"From: %b\r\nSubject: Quokkas\r\n\r\nSeen one?" % friend.account.address.encode()
            )
            await tab.open("Quokkas")
            await tab.press("r")
            await expect(body(tab)).to_be_focused()
            await tab.page.keyboard.type("Twice.")
            await tab.press("Control+Enter")
            await expect(tab.toast).to_have_text("Sent")
            assert [m["subject"] for m in await friend.walk()] == ["Re: Quokkas"]

            await tab.press("e")
            await expect(tab.toast).to_contain_text("1 conversation archived")
            await deliver(me, "Not about them")
            await tab.press("/")
            await tab.page.keyboard.type("quokkas\n")
            await tab.lists("Re: Quokkas", "Quokkas")
