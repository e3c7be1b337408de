import asyncio
import re

import pytest
from playwright.async_api import expect

from tests.web.composing import body, expect_words, lose_the_answer, received, send, write
from tests.web.letters import rich_letter
from tests.web.tab import PASSWORD, deliver


@pytest.fixture
async def friend(host):
    return await host.person(name="Fred Friend")


async def test_a_message_goes_out_with_its_attachment_and_its_address_is_then_offered(tab, friend):
    await write(tab, f'"Friend, Fred" <{friend.account.address}>', "Grüße", "Hallo\nda")
    release = asyncio.Event()

    async def hold(route):
        await release.wait()
        await route.continue_()

    await tab.route("**/v1/uploads?*", hold)
    file = {"name": "plan ü.txt", "mimeType": "text/plain", "buffer": b"x" * 3000}
    await tab.composer.locator("input[type=file]").set_input_files(file)
    await expect(tab.composer.get_by_role("progressbar")).to_be_visible()
    await tab.button("Send").click()
    release.set()
    await expect(tab.toast).to_have_text("Sent")
    message = await received(friend)
    assert (message["subject"], message["text"].split()) == ("Grüße", ["Hallo", "da"])
    assert [(a["name"], a["size"]) for a in message["attachments"]] == [("plan ü.txt", 3000)]
    assert await tab.me.walk(in_="drafts") == []

    await tab.on_server("/v1/addresses", lambda found: found["items"], prefix="fri")
    await tab.button("Compose").click()
    await tab.composer.get_by_label("To", exact=True).press_sequentially("fri")
    await expect(tab.composer.get_by_role("option")).to_contain_text(friend.account.address)
    await tab.press("Enter")
    await expect(tab.composer.locator(".person")).to_have_text("Friend, Fred")


async def test_reply_all_answers_everyone_but_oneself_and_quotes(host, tab, friend):
    other = await host.person()
    to = f"{tab.me.account.address}, {other.account.address}"
    fields = {"sender": friend.account.address, "to": to, "Message_ID": "<q@example.org>"}
    [original] = await deliver(tab.me, "Lunch?", body="At noon", **fields)
    await tab.open("Lunch?")
    await tab.button("Reply").click()
    await expect(tab.composer.locator(".person")).to_have_text([friend.account.address])
    await tab.button("Save and close").click()
    await tab.button("Reply all").click()
    await expect(tab.composer.locator(".person")).to_have_count(2)
    await tab.page.keyboard.type("Yes.")
    await send(tab)

    reply = await received(other)
    assert (reply["subject"], reply["references"]) == ("Re: Lunch?", ["q@example.org"])
    assert [address["email"] for address in reply["cc"]] == [other.account.address]
    assert re.fullmatch(r"Yes\.\s+On .* wrote:\s+> At noon\s*", reply["text"])
    await expect(tab.reader.get_by_role("article")).to_have_count(2)
    assert (await tab.me.get(f"/v1/messages/{original['id']}"))["answered"]


async def test_a_forward_takes_the_files_along(tab, friend):
    await tab.me.add(rich_letter("Report", "<p>Figures</p>", files=[("q1.html", b"1")]))
    await tab.open("Report")
    await tab.button("Forward").click()
    await tab.composer.get_by_label("To", exact=True).fill(friend.account.address)
    await send(tab)
    message = await received(friend)
    assert message["subject"] == "Fwd: Report"
    assert "Figures" in message["text"]
    assert "q1.html" in [file["name"] for file in message["attachments"]]


async def test_a_draft_is_saved_as_one_types_and_opens_again(tab):
    await write(tab, "half-typ", "Thoughts", "First")
    file = {"name": "a.txt", "mimeType": "text/plain", "buffer": b"a"}
    await tab.composer.locator("input[type=file]").set_input_files(file)
    await expect(tab.composer.locator(".file")).to_contain_text("1 B")
    await expect(tab.composer.get_by_role("status")).to_have_text("Draft saved")
    await body(tab).fill("Second")
    await tab.press("Escape")
    await expect(tab.composer).to_be_hidden()
    assert [draft["preview"] for draft in await tab.me.walk(in_="drafts")] == ["Second"]

    await tab.go("#/drafts")
    await tab.row("Thoughts").click()
    await expect_words(tab, re.compile(r"^Second\s*$"))
    await expect(tab.composer.locator(".file")).to_contain_text("a.txt")
    await tab.button("Discard draft").click()
    await tab.button("Discard").click()
    await expect(tab.page.get_by_text("Nothing in Drafts")).to_be_visible()


async def test_a_draft_changed_elsewhere_loses_neither_text(tab):
    tab.tolerate("409")
    await write(tab, "ann@example.org", text="Here")
    await expect(tab.composer.get_by_role("status")).to_have_text("Draft saved")
    [draft] = await tab.me.walk(in_="drafts")
    await tab.me.http.put(f"/v1/drafts/{draft['draft_id']}", json={"text": "There"})
    await body(tab).fill("Here again")
    await tab.button("Save and close").click()
    await expect(tab.composer).to_be_hidden()
    assert {draft["preview"] for draft in await tab.me.walk(in_="drafts")} == {
        "Here again",
        "There",
    }


async def test_text_survives_a_failed_send_and_a_lost_answer_sends_once(tab, friend):
    tab.tolerate("ERR_FAILED", "404")
    await write(tab, "nobody")
    await tab.button("Send").click()
    await expect(tab.composer.get_by_role("alert")).to_contain_text("“nobody” is not an e-mail")
    await tab.button("Remove nobody").click()
    await tab.page.keyboard.type(f"{friend.account.address},")

    await tab.route("**/v1/send", lose_the_answer, times=1)
    await tab.button("Send").click()
    await expect(tab.composer.get_by_role("alert")).to_have_text("The server cannot be reached.")
    await expect_words(tab, "Some words.")
    await send(tab)
    assert (await received(friend))["subject"] == "Hello"


async def test_mail_that_cannot_be_delivered_is_reported(tab):
    await write(tab, "someone@elsewhere.invalid")
    await tab.button("Send").click()
    await expect(tab.toast).to_contain_text("was not delivered")


async def test_text_survives_a_lost_connection_and_a_reload(tab):
    tab.tolerate("ERR_FAILED")
    await tab.route("**/v1/drafts", lambda route: route.abort())
    await write(tab, "ann@example.org", text="Precious")
    await expect(tab.composer.get_by_role("status")).to_contain_text("Kept in this browser only")
    await tab.button("Save and close").click()
    await expect(tab.toast).to_contain_text("stays open")
    await tab.page.reload()
    await expect_words(tab, "Precious")
    await tab.page.unroute("**/v1/drafts")
    await tab.on_server("/v1/messages", lambda page: page["total"] == 1, in_="drafts")


async def test_text_survives_an_expired_session(tab, friend):
    tab.tolerate("401")
    await write(tab, friend.account.address, text="Precious")
    await expect(tab.composer.get_by_role("status")).to_have_text("Draft saved")
    await tab.page.context.clear_cookies()
    await tab.button("Send").dispatch_event("click")
    await tab.dialog.get_by_label("Password").fill(PASSWORD)
    await tab.press("Enter")
    await expect(tab.toast).to_have_text("Sent")
    assert (await received(friend))["text"].strip() == "Precious"


async def test_address_before_a_missing_comma_does_not_become_the_next_ones_name(tab):
    sound = 'cy@example.org <cy@example.org>, "d@example.org" <di@example.org>'
    await write(tab, f"{sound}, ann@example.org Bo <bo@example.org>")
    await expect(tab.composer.locator(".person")).to_have_count(3)
    await expect(tab.composer.locator(".person.invalid")).to_have_text(
        "ann@example.org Bo <bo@example.org>"
    )


async def test_recipient_that_is_opened_for_editing_stays_one_recipient(tab):
    await write(tab, '"boss@example.org, Bo" <bo@example.org>')
    await tab.composer.get_by_label("To", exact=True).focus()
    await tab.press("Backspace", "Enter")
    await expect(tab.composer.locator(".person")).to_have_text(["boss@example.org, Bo"])
