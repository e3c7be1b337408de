"""The actions that are offered fit the chosen mail, and the screen."""

from playwright.async_api import expect

from tests.web.axe import violations
from tests.web.tab import PHONE, deliver, subjects_in

# A list's own parts may scroll or end in an ellipsis, but no control may leave its box.
CLIPPED = """() => [...document.querySelectorAll(`.bar button, .bar h1, .columns button,
        .row .date, .menu, dialog, dialog :is(button, input, li)`)]
    .filter((element) => element.checkVisibility({ visibilityProperty: true }))
    .filter((element) => {
        const { left, right } = element.getBoundingClientRect();
        const isCut = element.matches("h1.ticked") && element.scrollWidth > element.clientWidth;
        return left < 0 || right > innerWidth || isCut;
    })
    .map((element) => element.outerHTML)"""


async def offers(tab, *labels):
    """The toolbar begins with these."""
    buttons = tab.page.get_by_role("group", name="Actions").get_by_role("button")
    for index, label in enumerate(labels):
        await expect(buttons.nth(index)).to_have_accessible_name(label)


async def from_more(tab, label):
    await tab.button("More actions").click()
    await tab.page.get_by_role("menuitem", name=label, exact=True).click()


async def test_each_action_is_offered_for_and_done_to_the_rows_that_it_fits(tab):
    work = await tab.me.make("folder", "Work")
    [binned] = await deliver(tab.me, "Binned", folder=work)
    await tab.me.change(binned["id"], folder="trash", starred=True, seen=True)
    for subject, folder in (("Filed", "archive"), ("Junk", "spam"), ("Mine", "sent")):
        await deliver(tab.me, subject, folder=folder)
    await tab.go("#/all?q=in:anywhere&sort=subject")
    await tab.tick("Binned")
    await offers(tab, "Restore", "Delete forever", "Mark as unread", "Unstar")
    await tab.tick("Filed", "Junk", "Mine")
    await offers(tab, "Restore", "Not spam", "Move to Inbox", "Move to Trash", "Mark as read")
    await from_more(tab, "Unstar")
    await expect(tab.toast).to_contain_text("1 message unstarred")

    for label, said in (
        ("Move to Inbox", "1 message moved to Inbox"),
        ("Not spam", "1 message marked as not spam"),
        ("Restore", "1 message restored"),
    ):
        await tab.press("*", "n")
        await tab.tick("Binned", "Filed", "Junk", "Mine")
        await tab.button(label).click()
        await expect(tab.toast).to_contain_text(said)
    assert sorted(await subjects_in(tab.me, "inbox")) == ["Filed", "Junk"]
    assert await subjects_in(tab.me, work) == ["Binned"]
    assert await subjects_in(tab.me, "sent") == ["Mine"]


async def test_a_small_phone_clips_nothing_and_has_every_action(host, me):
    async def is_whole(sign):
        await expect(sign).to_be_visible()
        assert await tab.page.evaluate(CLIPPED) == []

    top = await me.make("folder", "Unbroken" * 8)
    await me.make("folder", "Inner", parent_id=top)
    await deliver(me, "A", "B")
    await deliver(me, "Old", folder="trash")
    small = PHONE | {"viewport": {"width": 320, "height": 568}}
    async with host.tab(me, color_scheme="dark", **small) as tab:
        await is_whole(tab.row("A"))
        await tab.tick("A")
        await tab.button("More actions").focus()
        await tab.press("ArrowUp")
        await is_whole(tab.page.get_by_role("menu"))
        assert await violations(tab.page) == []
        await tab.press("Escape")
        await expect(tab.button("More actions")).to_be_focused()
        await tab.press("Enter", "s", "Enter")
        await expect(tab.button("Star", tab.row("A"))).to_have_attribute("aria-pressed", "true")
        await from_more(tab, "Move to")
        await is_whole(tab.dialog)
        await tab.press("Escape")
        await from_more(tab, "Mark as spam")
        await tab.open("B")
        await is_whole(tab.button("More actions"))

        await tab.page.evaluate("location.hash = '#/trash'")
        await is_whole(tab.button("Empty Trash"))
        await tab.button("Empty Trash").click()
        await is_whole(tab.dialog)
        await tab.press("Escape")
        await tab.button("Folders").click()
        await tab.button(f"Edit {'Unbroken' * 8}").click()
        await is_whole(tab.dialog)
        await tab.button("Delete this folder").click()
        await is_whole(tab.dialog.get_by_role("list"))
        assert await violations(tab.page) == []
    assert await subjects_in(me, "spam") == ["A"]
