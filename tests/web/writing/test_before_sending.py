"""Signatures, the questions before a message goes, and messages as attachments."""

import re

from playwright.async_api import expect

from mailstore.accounts import lifecycle
from tests.web.composing import body, plain_body, received, send, write
from tests.web.letters import rich_letter
from tests.web.tab import deliver


async def test_the_signature_follows_the_sending_address(host, tab):
    friend, alias = await host.person(), f"sales.{tab.me.account.address}"
    await lifecycle.add_alias(host.engine, tab.me.account.id, alias)
    await tab.settings("Writing")
    signature = tab.dialog.get_by_role("textbox", name="Signature")
    await signature.fill("Mel")
    await tab.dialog.get_by_role("combobox", name="For").select_option(alias)
    await signature.fill("Sales <team>\nTerms attached")
    await tab.button("Save signature").click()
    await expect(tab.dialog.get_by_text("Saved")).to_be_visible()
    await tab.press("Escape")
    account = await tab.me.get("/v1/account")
    assert (account["signature"], list(account["signatures"])) == ("Mel", [alias])

    await tab.press("c")
    await tab.page.keyboard.type(f"{friend.account.address},")
    await tab.press("Tab", "Tab")
    await tab.page.keyboard.type("Offer\nHello")
    await tab.composer.get_by_label("From").select_option(alias)
    await send(tab)
    text = (await received(friend))["text"]
    assert text.strip().splitlines() == ["Hello", "", "-- ", "Sales <team>", "Terms attached"]


async def test_a_reply_is_signed_anew_in_rich_and_plain_text_unless_that_was_edited(host, me):
    friend, main = await host.person(), me.account.address
    sales, unsigned = f"sales.{main}", f"unsigned.{main}"
    for alias in (sales, unsigned):
        await lifecycle.add_alias(host.engine, me.account.id, alias)
    signatures = {sales: "Sales\n\nTerms attached", unsigned: ""}
    await me.patch("/v1/account", {"signature": "Mel", "signatures": signatures})
    await deliver(me, "Price", body="How much?\n\n-- \nMel", sender=friend.account.address)
    async with host.tab(me) as tab:
        sender = tab.composer.get_by_label("From")
        await tab.open("Price")
        await tab.button("Reply").click()
        await expect(body(tab)).to_be_focused()
        await tab.page.keyboard.type("Hello")
        await tab.press("ArrowDown")
        await tab.page.keyboard.type("Ten")
        for address in (unsigned, main, sales):
            await sender.select_option(address)
        await tab.button("Plain text").click()

        async def reads(own):
            quote = r"\n\nOn .* wrote:\n> How much\?\n>\n> -- ?\n> Mel\s*"
            await expect(plain_body(tab)).to_have_value(re.compile(f"^Hello\nTen{own}{quote}$"))

        await reads("\n\n-- \nSales\n\nTerms attached")
        await sender.select_option(unsigned)
        await reads("")
        await sender.select_option(main)
        await reads("\n\n-- \nMel")
        await plain_body(tab).fill((await plain_body(tab).input_value()).replace("Mel", "M.", 1))
        await sender.select_option(sales)
        await reads("\n\n-- \nM.")
        await tab.button("Plain text").click()
        await sender.select_option(main)
        await expect(body(tab).locator(".gmail_signature")).to_have_text("-- M.")


async def test_a_missing_subject_or_file_is_asked_about_but_not_for_quoted_words(host, tab):
    friend = await host.person()
    await write(tab, friend.account.address, " ", "The plan is attached.")
    await tab.press("Control+Enter")
    await expect(tab.dialog).to_contain_text("Send without a file or a subject?")
    await tab.button("Cancel").click()
    await body(tab).fill("I am unattached.")
    await tab.button("Send").click()
    await expect(tab.dialog).to_contain_text("Send without a subject?")
    assert await friend.walk() == []
    await tab.press("Enter")
    await expect(tab.toast).to_have_text("Sent")

    html = '<p>See attached.</p><img src="cid:picture">'
    await tab.me.add(rich_letter("Attachment", html, sender=friend.account.address))
    await tab.open("Attachment")
    await tab.button("Reply").click()
    await expect(body(tab)).to_be_focused()
    await tab.page.keyboard.type("Enclosed")
    await tab.button("Send").click()
    await expect(tab.dialog).to_contain_text("You wrote “Enclosed”")  # the quote's image is no file
    await tab.button("Cancel").click()
    await body(tab).press("Shift+Home")
    await tab.press("Delete", "Control+Enter")
    await tab.on_server("/v1/messages", lambda page: page["total"] == 2, in_="sent")


async def test_several_messages_are_forwarded_as_attachments(host, tab):
    friend = await host.person()
    await deliver(tab.me, "Q1/Q2", "Budget")
    await tab.tick("Q1/Q2", "Budget")
    await tab.button("More actions").click()
    await tab.page.get_by_role("menuitem", name="Forward as attachment").click()
    await tab.composer.get_by_label("To", exact=True).fill(friend.account.address)
    await send(tab)
    message = await received(friend)
    assert message["subject"] == "Fwd: 2 messages"
    assert [(one["name"], one["content_type"]) for one in message["attachments"]] == [
        ("Q1-Q2.eml", "message/rfc822"),
        ("Budget.eml", "message/rfc822"),
    ]
