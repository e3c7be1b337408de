"""What is sent is what was on screen, once."""

import asyncio

import pytest
from playwright.async_api import expect

from tests.web.composing import (
    FILE,
    attach,
    beside,
    body,
    expect_words,
    lose_the_answer,
    previews,
    received,
    saved,
    send,
    write,
)


@pytest.fixture
async def friend(host):
    return await host.person()


@pytest.fixture
async def unanswered(tab, friend):
    """A tab whose message has gone out, and which has not heard so."""
    tab.tolerate("ERR_FAILED", "404")
    await write(tab, friend.account.address, text="Once")
    await tab.route("**/v1/send", lose_the_answer, times=1)
    await tab.button("Send").click()
    await expect(tab.composer.get_by_role("alert")).to_have_text("The server cannot be reached.")
    return tab


async def open_draft(tab):
    await tab.go("#/drafts")
    await tab.row("Hello").click()
    await expect(tab.composer).to_be_visible()


async def test_stale_tab_sends_its_own_text_to_the_recipients_that_it_shows(host, tab, friend):
    tab.tolerate("409")
    stranger = await host.person()
    await write(tab, friend.account.address, text="Mine")
    await attach(tab)
    await saved(tab)
    async with beside(tab) as other:
        await open_draft(other)
        await other.composer.get_by_label("To", exact=True).fill(stranger.account.address)
        await body(other).fill("Theirs")
        await saved(other)
        await send(tab)
    message = await received(friend)
    assert (message["text"], [file["name"] for file in message["attachments"]]) == (
        "Mine",
        ["plan.txt"],
    )
    assert (await stranger.walk(), await previews(tab.me, "drafts")) == ([], ["Theirs"])


async def test_stale_tab_does_not_send_again_what_another_has_sent(tab, friend):
    tab.tolerate("404")
    await write(tab, friend.account.address)
    await saved(tab)
    async with beside(tab) as other:
        await open_draft(other)
        await send(other)
    await tab.button("Send").click()
    await expect(tab.dialog).to_contain_text("sent or deleted elsewhere")
    await tab.button("Cancel").click()
    await tab.button("Save and close").click()
    await expect(tab.composer).to_be_hidden()
    await expect(tab.toast).to_be_empty()
    assert [message["folder"] for message in await tab.me.walk()] == ["sent"]


async def test_stale_tab_does_not_discard_another_tabs_text(tab):
    tab.tolerate("409")
    await write(tab, "ann@example.org")
    await saved(tab)
    [draft] = await tab.me.walk(in_="drafts")
    await tab.me.http.put(f"/v1/drafts/{draft['draft_id']}", json={"text": "Theirs"})
    await tab.button("Discard draft").click()
    await tab.button("Discard").click()
    await expect(tab.toast).to_contain_text("stays in Drafts")
    assert await previews(tab.me, "drafts") == ["Theirs"]


async def test_keystroke_after_a_lost_answer_sends_again_only_if_one_insists(unanswered):
    tab = unanswered
    await body(tab).fill("Once more")
    await tab.button("Send").click()
    await expect(tab.dialog).to_contain_text("has been sent")
    assert await previews(tab.me, "sent") == ["Once"]
    await tab.button("Send again").click()
    await expect(tab.toast).to_have_text("Sent")
    assert await previews(tab.me, "sent") == ["Once", "Once more"]


async def test_closing_after_a_lost_answer_says_that_it_was_sent(unanswered):
    await unanswered.button("Save and close").click()
    await expect(unanswered.toast).to_have_text("Sent")
    assert [message["folder"] for message in await unanswered.me.walk()] == ["sent"]


async def test_reload_during_a_send_finds_out_that_it_was_sent(tab, friend):
    tab.tolerate("404")
    accepted = asyncio.Event()

    async def never_answer(route):
        await route.fetch()
        accepted.set()

    await write(tab, friend.account.address)
    await tab.route("**/v1/send", never_answer, times=1)
    await tab.button("Send").click()
    await accepted.wait()
    await tab.page.reload()
    await expect(tab.composer).to_contain_text("has been sent")
    await send(tab)
    assert [message["folder"] for message in await tab.me.walk()] == ["sent"]


async def test_send_that_is_overtaken_by_a_correction_never_happens(tab, friend):
    tab.tolerate("ERR_FAILED")
    held = []

    async def delay(route):
        held.append(route.request)
        await route.abort()

    await write(tab, friend.account.address, text="Wrong")
    await tab.route("**/v1/send", delay, times=1)
    await tab.button("Send").click()
    await expect(tab.composer.get_by_role("alert")).to_have_text("The server cannot be reached.")
    await body(tab).fill("Right")
    await saved(tab)
    assert (await tab.page.request.fetch(held[0])).status == 409
    await send(tab)
    assert (await received(friend))["text"] == "Right"


async def test_nothing_can_be_typed_while_a_send_is_under_way(tab, friend):
    release = asyncio.Event()

    async def hold(route):
        await release.wait()
        await route.continue_()

    await write(tab, friend.account.address, text="Final")
    await tab.route("**/v1/send", hold)
    await tab.press("Control+Enter", "x")
    await expect_words(tab, "Final")
    release.set()
    await expect(tab.toast).to_have_text("Sent")
    assert [(one["folder"], one["preview"]) for one in await tab.me.walk()] == [("sent", "Final")]


@pytest.fixture
async def overtaken(tab, friend):
    """A tab whose draft has been sent from elsewhere, and which has not heard so."""
    tab.tolerate("404")
    await write(tab, friend.account.address)
    await saved(tab)
    [draft] = await tab.me.walk(in_="drafts")
    await tab.me.post("/v1/send", {"draft_id": draft["draft_id"]})
    return tab


async def test_discarding_a_draft_that_was_sent_elsewhere_says_so(overtaken):
    await overtaken.button("Discard draft").click()
    await overtaken.button("Discard").click()
    await expect(overtaken.toast).to_have_text("This draft has been sent or deleted elsewhere.")


async def test_closing_a_changed_draft_that_was_sent_elsewhere_says_so(overtaken):
    await body(overtaken).fill("Later")
    await overtaken.press("Escape")
    await expect(overtaken.toast).to_have_text(
        "This draft has been sent or deleted elsewhere. What you had here is a new draft."
    )
    assert await previews(overtaken.me, "drafts") == ["Later"]


async def test_a_stale_tab_never_sends_another_file_of_the_same_name_and_size(tab, friend):
    tab.tolerate("409", "404", "422")  # the last refuses the message as unfinished
    await write(tab, friend.account.address)
    await attach(tab)
    await expect(tab.composer.locator(".file .faint")).to_have_count(1)
    await saved(tab)
    async with beside(tab) as other:
        await other.go("#/drafts")
        await other.rows.first.click()
        await other.button("Remove plan.txt").click()
        await other.composer.locator("input[type=file]").set_input_files(FILE | {"buffer": b"else"})
        await expect(other.composer.locator(".file .faint")).to_have_count(1)
        await saved(other)

    await tab.composer.get_by_role("button", name="Send", exact=True).click()
    await expect(tab.composer.locator(".file")).to_contain_text("Not attached")
    assert await previews(tab.me, "sent") == []
