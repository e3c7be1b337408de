"""Several drafts at once."""

from playwright.async_api import expect

from tests.web.axe import violations
from tests.web.composing import previews, write
from tests.web.tab import PHONE

CLIPPED = """() => [...document.querySelectorAll(".composer :is(button, input)")]
    .filter((one) => one.getBoundingClientRect().right > innerWidth).map((one) => one.outerHTML)"""


def shelf(tab):
    return tab.page.get_by_role("region", name="Minimised drafts").locator("> div:visible")


def titles(tab):
    return tab.composer.get_by_role("heading")


async def begin(tab, subject):
    """By the keyboard alone."""
    await tab.page.locator("#rows").focus()
    await tab.press("c")
    await tab.page.keyboard.type("ann@example.org,")
    await tab.press("Tab", "Tab")
    await tab.page.keyboard.type(f"{subject}\n{subject} text")


async def test_drafts_share_the_width_outlast_a_reload_and_are_saved_at_sign_out(tab):
    for subject in ("One", "Two", "Three"):
        await begin(tab, subject)
    await expect(titles(tab)).to_have_text(["Two", "Three"])
    await expect(shelf(tab)).to_have_text(["One"])
    assert await violations(tab.page) == []

    await tab.button("One").press("Enter")
    await expect(titles(tab)).to_have_text(["One", "Three"])
    await tab.page.set_viewport_size({"width": 900, "height": 700})
    await expect(titles(tab)).to_have_text(["One"])
    await tab.on_server("/v1/messages", lambda page: page["total"] == 3, in_="drafts")

    tab.tolerate("ERR_FAILED", "401")
    await tab.route("**/v1/drafts", lambda route: route.abort())
    await begin(tab, "Four")
    await tab.page.reload()
    await expect(titles(tab)).to_have_text(["Four"])
    await expect(shelf(tab)).to_have_count(3)
    await tab.button("Minimise").click()
    await expect(shelf(tab).last).to_contain_text("Kept in this browser only")

    await tab.page.unroute("**/v1/drafts")
    await tab.button("Sign out").click()
    await expect(tab.button("Sign in")).to_be_visible()
    assert await previews(tab.me, "drafts") == ["Four text", "One text", "Three text", "Two text"]


async def test_on_a_phone_back_saves_the_draft_unless_it_cannot(host, me):
    small = PHONE | {"viewport": {"width": 320, "height": 640}, "color_scheme": "dark"}
    async with host.tab(me, **small) as tab:
        tab.tolerate("ERR_FAILED")
        await write(tab, "ann@example.org", "One", "First")
        assert await violations(tab.page) == await tab.page.evaluate(CLIPPED) == []
        await tab.button("Minimise").click()
        await tab.on_server("/v1/messages", lambda page: page["total"] == 1, in_="drafts")

        await tab.route("**/v1/drafts", lambda route: route.abort())
        await write(tab, "bo@example.org", "Two", "Second")
        await tab.page.go_back()
        await expect(tab.toast).to_contain_text("Your message stays open")
        await tab.page.unroute("**/v1/drafts")
        await tab.page.go_back()
        await expect(tab.composer).to_be_hidden()
        await expect(shelf(tab)).to_have_text(["One"])
        assert await previews(me, "drafts") == ["First", "Second"]
