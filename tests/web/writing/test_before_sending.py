"""Signatures, the questions before a message goes, and messages as attachments."""

from playwright.async_api import expect

from mailstore.accounts import lifecycle
from tests.web.composing import body, received, send, write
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

    await deliver(tab.me, "Attachment", body="See attached.", sender=friend.account.address)
    await tab.open("Attachment")
    await tab.button("Reply").click()
    await tab.button("Send").click()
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
