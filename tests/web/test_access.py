"""Using the client without a pointer, or without seeing it."""

import pytest
from playwright.async_api import expect

from loadtest.harness.chromium import sign_in
from tests.web.axe import violations
from tests.web.tab import DESKTOP, PASSWORD, PHONE, deliver


@pytest.mark.parametrize(
    ("screen", "scheme"),
    [(DESKTOP, "light"), (DESKTOP, "dark"), (PHONE, "light")],
    ids=["light", "dark", "phone"],
)
async def test_axe_finds_nothing_in_any_view(host, hoarder, screen, scheme):
    async with host.tab(hoarder, signed_in=False, color_scheme=scheme, **screen) as tab:

        async def audit(sign):
            await expect(sign.first).to_be_visible()
            assert await violations(tab.page) == []

        await audit(tab.button("Sign in"))
        await sign_in(tab.page, hoarder.account.address, PASSWORD)
        await tab.press("j", "x", "j")
        await audit(tab.page.locator(".landmarks bdi:visible, .thumb"))
        for keys in (["v"], ["g", "j"], ["?"]):
            await tab.press(*keys)
            await audit(tab.dialog)
            await tab.press("Escape")
            await expect(tab.dialog).to_have_count(0)
        await tab.press("Escape", "o")
        await audit(tab.reader.locator(".text, iframe"))
        await tab.press("a")
        await audit(tab.composer)
        await tab.press("Escape")
        await expect(tab.composer).to_be_hidden()
        await tab.press("u", "/")
        await tab.page.keyboard.type("the\n")
        await audit(tab.rows.locator("mark"))
        await tab.button("Settings").click()
        await audit(tab.dialog)


async def test_mail_is_read_and_sorted_out_by_keys_alone(tab):
    await deliver(tab.me, "A", "B", "C", "D", "E")
    await tab.lists("A", "B", "C", "D", "E")
    heading = tab.reader.get_by_role("heading")
    await tab.press("j", "ArrowDown", "Enter")
    await expect(heading).to_have_text("B")
    await tab.press("e")
    await expect(heading).to_have_text("C")
    await tab.press("k")
    await expect(heading).to_have_text("A")
    await tab.press("s", "U")
    await expect(tab.reader).to_be_hidden()
    await expect(tab.toast).to_contain_text("marked as unread")

    await tab.press("j", "Shift+ArrowDown", "l")
    await tab.page.keyboard.type("Later\n")
    await expect(tab.rows.locator(".chip")).to_have_text(["Later", "Later"])
    await tab.press("v")
    await tab.page.keyboard.type("spa\n")
    await tab.lists("A", "E")
    await tab.press("z")
    await tab.lists("A", "C", "D", "E")
    await tab.press("End", "#")
    await tab.lists("A", "C", "D")

    await tab.press("3", "3")
    await tab.sorted_by("subject")
    await tab.press("g", "s")
    await tab.lists("A")
    await tab.press("g", "l")
    await tab.page.keyboard.type("lat\n")
    await tab.lists("C", "D")
    await tab.press("?")
    await expect(tab.dialog).to_contain_text("Mark as spam")


async def test_tab_reaches_every_control_outside_the_rows(tab):
    await tab.me.make("folder", "Work")
    await deliver(tab.me, "A")
    await tab.open("A")
    await expect(tab.collection("Inbox").locator(".count")).to_have_count(0)
    await expect(tab.reader.locator(".text")).to_be_visible()
    name = "e => e.ariaLabel ?? e.textContent"
    controls = tab.page.locator(":is(button, a, input, summary):not(.row *)").filter(visible=True)
    wanted = set(await controls.evaluate_all(f"all => all.map({name})"))
    reached = set()
    for _ in range(2 * len(wanted)):
        await tab.press("Tab")
        reached.add(await tab.page.evaluate(f"({name})(document.activeElement)"))
    assert wanted <= reached


async def test_single_key_shortcuts_can_be_turned_off(tab):
    await deliver(tab.me, "A", "B")
    await tab.lists("A", "B")
    await tab.button("Settings").click()
    await tab.dialog.get_by_label("Single-key shortcuts").uncheck()
    await tab.press("Escape")
    await tab.page.get_by_role("grid").focus()
    await tab.press("ArrowDown", "e", "ArrowDown")
    await expect(tab.current.locator(".subject")).to_have_text("B")
    await tab.lists("A", "B")
