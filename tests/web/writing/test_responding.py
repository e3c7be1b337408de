"""What a reply or a forward starts with."""

import asyncio
import re
import secrets

from playwright.async_api import expect

from mailstore.accounts import lifecycle
from tests.api.test_responses import case
from tests.support.servers import eventually
from tests.web.composing import body, expect_words, plain_body, received, send
from tests.web.tab import deliver


async def forward_the_ticket(tab, friend):
    await tab.me.add(case("forward-html.eml", tab.me))
    await tab.open("Ticket")
    await tab.button("Forward").click()
    await tab.composer.get_by_label("To", exact=True).fill(friend.account.address)
    await body(tab).press_sequentially("Look")


async def test_forward_shows_and_keeps_the_html_also_as_a_draft(host, tab):
    friend = await host.person()
    await forward_the_ticket(tab, friend)
    await expect(body(tab)).to_contain_text("Your ticket")
    await tab.button("Save and close").click()
    await expect(tab.composer).to_be_hidden()

    tab.tolerate("404")
    await tab.me.delete(f"/v1/messages/{(await received(tab.me))['id']}")
    await tab.go("#/drafts")
    await tab.row("Fwd: Ticket").click()
    await expect_words(tab, re.compile(r"^Look\s+-+ Forwarded.*Your ticket", re.S))
    await tab.press("Shift+End")
    await tab.page.keyboard.type("Here it is")
    await send(tab)
    message = await received(friend)
    assert re.search(r"Here it is.*https://rail.example.com/t/77.*/attachments/1", message["html"])
    assert (len(message["attachments"]), "Look" in message["html"]) == (1, False)


async def test_forward_that_is_edited_as_text_sends_nothing_that_was_cut(host, tab):
    friend = await host.person()
    await forward_the_ticket(tab, friend)
    await tab.button("Plain text").click()
    await tab.button("Switch").click()
    await expect(plain_body(tab)).to_have_value(re.compile(r"^Look\n\n-+ Forwarded.*ticket", re.S))
    await plain_body(tab).fill("Cut")
    await send(tab)
    message = await received(friend)
    assert (message["text"], message["html"]) == ("Cut", None)


async def test_reply_to_a_contact_form_goes_to_its_visitor(tab):
    await tab.me.add(case("reply-to-contact-form.eml", tab.me))
    await tab.open("Website enquiry")
    await tab.button("Reply all").click()
    await expect(tab.composer.locator(".person")).to_have_text(["Vic Lund"])


async def test_reply_all_knows_a_suffix_and_a_catch_all_from_a_colleague(host, tab):
    domain = f"{secrets.token_hex(6)}.test"
    await lifecycle.add_alias(host.engine, tab.me.account.id, f"@{domain}")
    friend, colleague = await host.person(), await host.person(address=f"bo@{domain}")
    people = [friend.account.address, colleague.account.address]
    to = f"{people[1]}, shop@{domain}, {tab.me.account.address.replace('@', '+x@')}"
    [order] = await deliver(tab.me, "Order", sender=people[0], to=to)

    async def knows_the_alias():
        """A server trusts what it knows of a session's account for a few seconds."""
        url = f"{host.server.url}/v1/messages/{order['id']}/own-addresses"
        return f"shop@{domain}" in (await (await tab.page.request.get(url)).json())["items"]

    await eventually(knows_the_alias)
    await tab.go("#/inbox")
    await tab.open("Order")
    release = asyncio.Event()

    async def hold(route):
        await release.wait()
        await route.continue_()

    await tab.route("**/own-addresses", hold)
    await tab.button("Reply all").click()
    await tab.page.keyboard.type("#yes")
    release.set()
    await expect(tab.composer.locator(".person")).to_have_text(people)
    await expect(tab.composer.get_by_label("From")).to_have_value(f"shop@{domain}")
    await send(tab)
    message = await received(friend)
    assert (message["from"]["email"], message["text"][:4]) == (f"shop@{domain}", "#yes")
