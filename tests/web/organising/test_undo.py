from playwright.async_api import expect

from tests.web.organising.test_targets import LONG, held
from tests.web.tab import deliver, subjects_in


async def test_undo_keeps_what_was_done_elsewhere_since(tab):
    a, b = await deliver(tab.me, "A", "B")
    await tab.tick("A", "B")
    await tab.press("e")
    await expect(tab.toast).to_contain_text("2 conversations archived")
    await tab.me.change(a["id"], starred=True)
    await tab.me.change(b["id"], folder="spam")
    await tab.press("z")
    await expect(tab.toast).to_have_text("Partly undone: 1 message had changed since.")
    assert await subjects_in(tab.me, "inbox") == await subjects_in(tab.me, "starred") == ["A"]
    assert await subjects_in(tab.me, "spam") == ["B"]


async def test_a_notices_undo_takes_back_its_own_change(tab):
    await deliver(tab.me, "A", "B")
    await tab.lists("A", "B")
    await tab.press("j", "e")
    await expect(tab.toast).to_contain_text("archived")
    await tab.button("Star", tab.row("B")).click()
    await tab.button("Undo").click()
    await expect(tab.toast).to_have_text("Undone: 1 conversation archived")
    assert await subjects_in(tab.me, "inbox") == ["A", "B"]
    assert await subjects_in(tab.me, "starred") == ["B"]
    await tab.press("z")
    await expect(tab.toast).to_have_text("Undone: 1 conversation starred")


async def test_undo_goes_further_back_each_time_through_whole_lists_too(tab):
    await deliver(tab.me, *LONG)
    await expect(tab.whereabouts).to_contain_text("of 90")
    await tab.press("j", "s", "*", "a", "e", "Enter")
    await expect(tab.toast).to_contain_text("90 messages archived")
    await tab.collection("Archive").click()
    await expect(tab.whereabouts).to_contain_text("of 90")
    await tab.press("j", "!")
    await expect(tab.toast).to_contain_text("1 conversation moved to Spam")
    await tab.press("Control+z")
    await expect(tab.toast).to_have_text("Undone: 1 conversation moved to Spam")
    await tab.press("z", "z")
    await expect(tab.toast).to_have_text("Undone: 1 conversation starred")
    await tab.press("z")
    await expect(tab.toast).to_have_text("Nothing to undo")
    assert await subjects_in(tab.me, "inbox") == LONG
    assert await subjects_in(tab.me, "starred") == []

    # An undo does not wait for the news that a task has ended.
    await tab.collection("Inbox").click()
    await expect(tab.whereabouts).to_contain_text("of 90")
    async with held(tab, "**/v1/tasks/*"):
        async with tab.page.expect_request("**/v1/tasks/*"):
            await tab.press("*", "a", "#", "Enter")
        async with tab.page.expect_request("**/undo?*"):
            await tab.press("z")
    await expect(tab.toast).to_contain_text("Undone: ")
    assert await subjects_in(tab.me, "inbox") == LONG


async def test_an_undo_that_fails_says_so_and_can_be_tried_again(tab):
    tab.tolerate("429")
    await deliver(tab.me, "A")
    await tab.lists("A")
    await tab.press("j", "e")
    await expect(tab.toast).to_contain_text("archived")
    refusal = {"code": "rate_limited", "detail": "Not today."}
    await tab.route("**/v1/batch", lambda r: r.fulfill(status=429, json=refusal), times=1)
    await tab.press("z")
    await expect(tab.toast).to_contain_text("Could not undo. Not today.")
    await tab.button("Undo").click()
    await tab.lists("A")


async def test_after_an_undo_restore_still_knows_where_the_mail_came_from(tab):
    work = await tab.me.make("folder", "Work")
    [a] = await deliver(tab.me, "A", folder=work)
    await tab.me.change(a["id"], folder="trash")
    await tab.go("#/trash")
    await tab.press("j", "e")
    await expect(tab.toast).to_contain_text("archived")
    await tab.press("z")
    await tab.tick("A")
    await tab.button("Restore").click()
    await expect(tab.toast).to_contain_text("restored")
    assert await subjects_in(tab.me, work) == ["A"]
