"""An action changes the mail that was shown as its target, and says how much that was."""

import asyncio
from contextlib import asynccontextmanager
from datetime import timedelta

from playwright.async_api import expect

from tests.support.api import letter
from tests.web.tab import NOON, deliver, subjects_in

LONG = [f"No. {n}" for n in range(90)]  # more rows than the page holds
LATER = NOON + timedelta(days=1)


@asynccontextmanager
async def held(tab, pattern):
    """Keeps the tab's requests that match from the server until the block ends."""
    release = asyncio.Event()

    async def hold(route):
        await release.wait()
        await route.continue_()

    await tab.route(pattern, hold)
    try:
        yield
    finally:
        release.set()


async def test_all_of_a_search_by_date_means_the_days_of_the_users_zone(host, me):
    await deliver(me, *LONG, start=NOON - timedelta(days=1))
    await deliver(me, "The 13th in Tokyo", start=NOON + timedelta(hours=6))
    async with host.tab(me, timezone_id="Asia/Tokyo") as tab:
        await tab.go("#/all?q=before:2024/03/13")
        await tab.press("*", "a", "#", "Enter")
        await expect(tab.toast).to_contain_text("90 messages moved to Trash")
    assert await subjects_in(me, "inbox") == ["The 13th in Tokyo"]


async def test_a_tick_goes_with_its_row(tab):
    a, _ = await deliver(tab.me, "A", "B", folder="trash")
    await tab.go("#/trash?sort=subject")
    await tab.tick("A", "B")
    await tab.me.change(a["id"], restore=True)
    await expect(tab.tally).to_have_text("1 selected")
    await tab.me.change(a["id"], folder="trash")
    await tab.lists("A", "B")
    await expect(tab.ticked).to_have_text(["B"])


async def test_a_tick_goes_with_its_row_out_of_sight_too(tab):
    first, *_ = await deliver(tab.me, *LONG)
    await expect(tab.whereabouts).to_contain_text("of 90")
    await tab.tick("No. 0", "No. 1")
    await tab.scroll_to(1)
    await tab.me.change(first["id"], folder="archive")
    await expect(tab.tally).to_have_text("1 selected")


async def test_mail_that_is_restored_while_the_question_is_open_is_not_destroyed(tab):
    a, _ = await deliver(tab.me, "A", "B", folder="trash")
    await tab.go("#/trash?sort=subject")
    await tab.tick("A", "B")
    await tab.button("Delete forever").click()
    await tab.me.change(a["id"], restore=True)
    await tab.button("Delete forever", tab.dialog).click()
    await expect(tab.toast).to_contain_text("1 message deleted forever. Left alone: 1 message")
    assert await subjects_in(tab.me, "inbox") == ["A"]


async def test_a_reply_that_was_not_shown_yet_is_not_trashed_with_its_conversation(tab):
    await deliver(tab.me, "Plan", Message_ID="<plan@example.org>")
    await tab.lists("Plan")
    async with held(tab, "**/v1/threads?*"):
        await tab.me.add(letter("Re: Plan", In_Reply_To="<plan@example.org>"))
        await tab.press("j", "#")
        await expect(tab.toast).to_contain_text("1 conversation moved to Trash")
    assert await subjects_in(tab.me, "inbox") == ["Re: Plan"]


async def test_nothing_is_ticked_or_changed_while_a_list_loads(tab):
    await deliver(tab.me, "A")
    await deliver(tab.me, "Filed", "Too", folder="archive")
    await tab.lists("A")
    async with held(tab, "**/v1/threads?*"):
        await tab.collection("Archive").click()
        await tab.press("j", "x", "*", "a", "#")
    await tab.lists("Filed", "Too")
    await expect(tab.tally).to_have_count(0)
    await expect(tab.dialog).to_have_count(0)
    assert await subjects_in(tab.me, "trash") == []


async def test_archive_in_all_takes_only_what_is_in_the_inbox(tab):
    work = await tab.me.make("folder", "Work")
    for folder in ("inbox", "sent", work):
        await deliver(tab.me, f"In {folder}", folder=folder)
    await tab.go("#/all")
    await tab.press("*", "a", "e")
    await expect(tab.dialog).to_contain_text("Archive 1 conversation?")
    await tab.press("Enter")
    await expect(tab.toast).to_contain_text("1 conversation archived")

    await deliver(tab.me, *(f"No. {n}" for n in range(160)))  # a reloaded page holds more rows
    await tab.go("#/all")
    await tab.press("*", "a", "e", "Enter")
    await expect(tab.toast).to_contain_text("160 messages archived")
    assert await subjects_in(tab.me, "sent") == ["In sent"]
    assert await subjects_in(tab.me, work) == [f"In {work}"]


async def test_mail_that_comes_after_select_all_is_not_ticked(tab):
    await deliver(tab.me, "A")
    await tab.lists("A")
    await tab.press("*", "a")
    await deliver(tab.me, "Later", start=LATER)
    await tab.lists("Later", "A")
    await expect(tab.ticked).to_have_text(["A"])


async def test_a_long_ticked_list_shows_what_came_and_went_and_later_mail_can_be_added(tab):
    [filed] = await deliver(tab.me, "Filed", folder="archive", start=LATER)
    first, *_ = await deliver(tab.me, *LONG)
    await expect(tab.whereabouts).to_contain_text("of 90")
    await tab.press("*", "a")
    await deliver(tab.me, "New", "Newer", start=LATER)
    await tab.me.change(first["id"], folder="archive")
    await expect(tab.tally).to_have_text("89 selected")
    await tab.me.change(filed["id"], folder="inbox")
    await expect(tab.tally).to_have_text("Up to 89 selected")
    await expect(tab.row("Filed")).to_have_attribute("aria-selected", "false")
    await expect(tab.ticked.first).to_have_text("No. 1")
    await tab.tick("Newer")
    await tab.press("#", "Enter")
    await expect(tab.toast).to_contain_text("90 messages moved to Trash")
    assert sorted(await subjects_in(tab.me, "inbox")) == ["Filed", "New"]


async def test_keys_act_on_the_open_message_after_it_has_left_a_search(tab):
    await deliver(tab.me, "A", "B", "C", "D")
    await tab.go("#/all?q=is:unread")
    await tab.open("A")
    await tab.lists("B", "C", "D")
    await expect(tab.current).to_have_count(0)
    await tab.press("j")
    await tab.lists("C", "D")
    await expect(tab.reader.get_by_role("heading")).to_have_text("B")
    await tab.press("s", "e")
    await expect(tab.toast).to_contain_text("1 message archived")
    assert await subjects_in(tab.me, "starred") == await subjects_in(tab.me, "archive") == ["B"]


async def test_keys_act_on_the_open_conversation_after_a_reply_has_taken_it_to_the_top(tab):
    await deliver(tab.me, *LONG)
    await deliver(tab.me, "Plan", start=NOON - timedelta(hours=85.5), Message_ID="<p@example.org>")
    await expect(tab.whereabouts).to_contain_text("of 91")
    await tab.scroll_to(1)
    await tab.open("Plan")
    await tab.me.add(letter("Re: Plan", In_Reply_To="<p@example.org>"))
    await expect(tab.reader.get_by_role("article")).to_have_count(2)
    await expect(tab.row("Plan")).to_have_count(0)
    await tab.press("#")
    await expect(tab.toast).to_contain_text("1 conversation moved to Trash")
    assert await subjects_in(tab.me, "trash") == ["Re: Plan", "Plan"]


async def test_the_notice_counts_what_changed(tab):
    a, *_ = await deliver(tab.me, "A", "B", "C")
    await tab.me.change(a["id"], seen=True)
    await tab.tick("A", "B", "C")
    await tab.button("Mark as read").click()
    await expect(tab.toast).to_contain_text("2 conversations marked as read")
    await tab.press("I")
    await expect(tab.toast).to_have_text("Nothing needed changing")


_PICK_UP = """row => {
    const dataTransfer = new DataTransfer();
    row.dispatchEvent(new DragEvent("dragstart", { dataTransfer, bubbles: true }));
    return [...dataTransfer.types];
}"""
_DROP = """(link, types) => {
    const dataTransfer = new DataTransfer();
    for (const type of types) dataTransfer.setData(type, "mail");
    const refuses = type =>
        link.dispatchEvent(new DragEvent(type, { dataTransfer, bubbles: true, cancelable: true }));
    if (!refuses("dragover")) refuses("drop");
}"""


async def test_drag_from_another_tab_does_not_move_what_this_one_last_dragged(tab):
    await deliver(tab.me, "Here", "There")
    other = await tab.another()
    own = await tab.row("Here").evaluate(_PICK_UP)
    foreign = await other.row("There").evaluate(_PICK_UP)
    await tab.collection("Trash").evaluate(_DROP, foreign)
    await tab.collection("Archive").evaluate(_DROP, own)
    await expect(tab.toast).to_contain_text("1 conversation archived")
    assert [await subjects_in(tab.me, name) for name in ("archive", "trash")] == [["Here"], []]
