"""Nothing that was put in a message is lost or doubled on its way to Drafts."""

import json

import pytest
from playwright.async_api import expect

from tests.web.composing import (
    attach,
    beside,
    body,
    expect_words,
    lose_the_answer,
    plain_body,
    previews,
    received,
    saved,
    send,
    write,
)
from tests.web.letters import rich_letter


async def cut_off_drafts(tab):
    tab.tolerate("ERR_FAILED")
    await tab.route("**/v1/drafts", lambda route: route.abort(), in_every_tab=True)


async def drafts_become(tab, *texts):
    def match(page):
        return sorted(item["preview"] for item in page["items"]) == sorted(texts)

    await tab.on_server("/v1/messages", match, in_="drafts")


async def test_two_tabs_in_an_outage_keep_both_texts(tab):
    async with beside(tab) as other:
        await cut_off_drafts(tab)
        await write(tab, "ann@example.org", text="First")
        await write(other, "bo@example.org", text="Second")
    await tab.page.reload()
    await expect(tab.composer).to_have_count(2)
    await tab.page.context.unroute("**/v1/drafts")
    await drafts_become(tab, "First", "Second")


@pytest.mark.parametrize("web_locks", [True, False])
async def test_second_tab_leaves_an_open_draft_to_the_first(tab, web_locks):
    if not web_locks:  # as on plain http
        await tab.page.context.add_init_script("delete Navigator.prototype.locks")
        await tab.page.reload()
    await cut_off_drafts(tab)
    await write(tab, "ann@example.org", text="Mine")
    async with beside(tab) as other:
        await other.page.evaluate(
            "import('/web/compose/composer.js').then(m => m.restoreUnsaved())"
        )
        await expect(other.composer).to_be_hidden()
    await tab.page.reload()
    await expect_words(tab, "Mine")


async def test_save_whose_answer_is_lost_makes_one_draft(tab):
    tab.tolerate("ERR_FAILED")
    await tab.route("**/v1/drafts", lose_the_answer, times=1)
    await write(tab, "ann@example.org", text="One")
    await drafts_become(tab, "One")
    await body(tab).fill("One more")
    await tab.button("Save and close").click()
    await expect(tab.toast).to_have_text("Saved in Drafts")
    assert await previews(tab.me, "drafts") == ["One more"]


async def test_mistyped_recipient_stays_with_the_draft(tab):
    await write(tab, "ann@example.org, bo.example.org")
    await tab.button("Save and close").click()
    await expect(tab.toast).to_contain_text("“bo.example.org” is not an e-mail address")
    await tab.go("#/drafts")
    await tab.row("Hello").click()
    await expect(tab.composer.locator(".person.invalid")).to_have_text("bo.example.org")


async def test_file_that_was_uploading_at_a_reload_is_shown_as_missing(host, tab):
    friend = await host.person()
    await write(tab, friend.account.address)
    await tab.route("**/v1/uploads?*", lambda route: None, times=1)
    await attach(tab)
    await saved(tab)
    await tab.page.reload()
    await expect(tab.composer.locator(".file")).to_have_text("plan.txtNot attached")
    await tab.button("Send").click()
    await expect(tab.composer.get_by_role("alert")).to_have_text("“plan.txt” is not attached.")
    await attach(tab)
    await send(tab)
    assert [file["name"] for file in (await received(friend))["attachments"]] == ["plan.txt"]


async def test_forward_whose_original_is_destroyed_keeps_its_text_and_names_the_loss(tab):
    tab.tolerate("404", "Blocked script execution")
    original = await tab.me.add(rich_letter("Report", "<p>Figures</p>", files=[("q1.html", b"1")]))
    await tab.open("Report")
    await tab.button("Forward").click()
    await expect(tab.composer).to_be_visible()
    await tab.me.delete(f"/v1/messages/{original['id']}")
    await body(tab).fill("Precious")
    await saved(tab)
    await expect(tab.composer.locator(".file", has_text="q1.html")).to_contain_text("Not attached")
    assert await previews(tab.me, "drafts") == ["Precious"]


async def test_backup_that_the_first_release_left_is_opened(tab):
    draft = {"from": None, "to": [], "cc": [], "bcc": [], "subject": "", "text": "Old"}
    draft |= {"html": None, "reply_to_id": None, "forward_id": None, "attachments": []}
    entry = [
        f"mailstore.unsaved.{tab.me.account.id}",
        json.dumps({"draft": draft, "version": None}),
    ]
    await tab.page.evaluate("entry => localStorage.setItem(...entry)", entry)
    await tab.page.reload()
    await expect(plain_body(tab)).to_have_value("Old")
    await drafts_become(tab, "Old")
