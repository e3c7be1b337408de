"""Writing rich text, and plain text."""

import re

from playwright.async_api import expect

from tests.support.servers import eventually
from tests.web.axe import violations
from tests.web.composing import (
    body,
    expect_words,
    plain_body,
    previews,
    received,
    saved,
    send,
    write,
)
from tests.web.editor.steps import transfer, widths_shown
from tests.web.tab import PHONE


async def test_formatting_by_keyboard_arrives_with_a_plain_part_that_says_the_same(host, tab):
    friend, keys = await host.person(), tab.page.keyboard
    await write(tab, friend.account.address, text="")
    await body(tab).focus()
    for key, words in [
        ("Control+b", "Bold"),
        ("Control+b", " and "),
        ("Control+i", "slanted"),
        ("Control+i", "\n"),
        ("Control+Shift+8", "tea\njam\n\n"),
        ("Control+Shift+7", "first\n\n"),
        ("Control+Shift+9", "So she said\n\nשלום\nSee "),
    ]:
        await keys.press(key)
        await keys.type(words)
    await expect(body(tab).get_by_text("שלום")).to_have_css("direction", "rtl")

    await keys.press("Control+k")
    await keys.type("javascript:alert(1)\n")
    await expect(tab.dialog).to_contain_text("Enter a web address")
    await tab.dialog.get_by_label("address").fill("example.org/plan")
    await tab.dialog.get_by_label("Text to show").fill("the plan")
    await keys.press("Enter")
    link = body(tab).get_by_role("link")
    await expect(link).to_have_text("the plan")
    await keys.press("Control+z")
    await expect(link).to_have_count(0)
    await keys.press("Control+Shift+z")

    await tab.press("Control+End", "Shift+Home", "Tab", "ArrowRight", "ArrowRight", "Enter")
    await expect(tab.button("Underline")).to_have_attribute("aria-pressed", "true")
    await tab.press("Control+\\")
    await expect(body(tab).locator("u")).to_have_count(0)
    await keys.press("Control+Enter")
    await expect(tab.toast).to_have_text("Sent")
    message = await received(friend)
    assert message["text"].splitlines() == [
        "Bold and slanted",
        "- tea",
        "- jam",
        "1. first",
        "> So she said",
        "שלום",
        "See the plan <https://example.org/plan>",
    ]
    assert re.search("<b>Bold</b>.*<i>slanted</i>.*<ul.*<ol.*<blockquote", message["html"])


async def test_images_survive_undo_a_reload_and_a_forward(host, tab):
    friend = await host.person()

    async def shows(*widths):
        async def holds():
            return sorted(await widths_shown(tab)) == list(widths)

        await eventually(holds)

    await write(tab, friend.account.address, subject="Maps")
    await transfer(tab, "drop", image_width=20)
    await shows(20)
    await transfer(tab, "paste", image_width=30)
    await shows(20, 30)
    await saved(tab)
    await tab.press("Control+z")
    await shows(20)
    await saved(tab)
    await tab.press("Control+Shift+z")
    await shows(20, 30)
    await expect(tab.composer.locator(".file")).to_have_count(0)
    await tab.page.reload()
    await shows(20, 30)
    await send(tab)
    message = await received(friend)
    assert [(one["name"], one["inline"]) for one in message["attachments"]] == [
        ("map.png", True)
    ] * 2
    assert message["html"].count("max-width") == 2

    await tab.go("#/sent")
    await tab.open("Maps")
    await tab.button("Forward").click()
    third = await host.person()
    await tab.composer.get_by_label("To", exact=True).fill(third.account.address)
    await shows(20, 30)
    await tab.button("Save and close").click()
    await expect(tab.composer).to_be_hidden()
    await tab.go("#/drafts")
    await tab.row("Fwd: Maps").click()
    await shows(20, 30)
    await send(tab)
    message = await received(third)
    assert [file["inline"] for file in message["attachments"]] == [True, True]
    assert message["html"].count("/attachments/") == 2


async def test_plain_text_is_chosen_on_a_small_phone_and_remembered(host, me):
    friend = await host.person()
    small = PHONE | {"viewport": {"width": 320, "height": 600}, "color_scheme": "dark"}
    async with host.tab(me, **small) as tab:
        await write(tab, friend.account.address, text="tea")
        await tab.button("Bulleted list").tap()
        assert await violations(tab.page) == []
        for button in await tab.composer.locator(".tools button:visible").all():
            await expect(button).to_be_in_viewport(ratio=1)

        await tab.button("Plain text").tap()
        await tab.button("Switch").tap()
        await expect(plain_body(tab)).to_have_value("- tea")
        await send(tab)
        message = await received(friend)
        assert (message["text"], message["html"]) == ("- tea", None)

        await tab.page.reload()
        await tab.button("Compose").tap()
        await plain_body(tab).fill("<b>1</b>\n> 2")
        await tab.button("Plain text").tap()
        await expect_words(tab, "<b>1</b> 2")
        await expect(body(tab).locator("blockquote")).to_have_text("2")


async def test_an_input_method_keeps_its_keys_until_its_word_is_chosen(tab):
    await write(tab, "ann@example.org", text="")
    await body(tab).focus()
    session = await tab.page.context.new_cdp_session(tab.page)
    for text in ("に", "にほん"):
        composing = {"text": text, "selectionStart": len(text), "selectionEnd": len(text)}
        await session.send("Input.imeSetComposition", composing)
    await body(tab).dispatch_event("keydown", {"key": "Escape", "isComposing": True})
    await session.send("Input.insertText", {"text": "日本"})
    await expect_words(tab, "日本")
    await saved(tab)


async def test_writing_starts_without_the_server(tab):
    tab.tolerate("ERR_", "Failed to load")
    await tab.settled()
    await tab.route("**/surface.html", lambda route: route.abort())
    await write(tab, "ann@example.org", text="Still here")
    await saved(tab)
    assert await previews(tab.me, "drafts") == ["Still here"]


async def test_an_image_pasted_offline_is_sent_with_the_text_that_shows_it(host, tab):
    tab.tolerate("ERR_")
    friend = await host.person()
    await write(tab, friend.account.address)
    await tab.page.context.set_offline(True)
    await transfer(tab, "paste", image_width=20)
    await expect(tab.composer.locator(".file")).to_contain_text("Not attached")
    await tab.page.context.set_offline(False)
    await expect(tab.composer.locator(".file")).to_have_count(0)

    await tab.route("**/v1/uploads*", lambda route: route.fulfill(status=500), times=1)
    tab.tolerate("500")
    await transfer(tab, "paste", image_width=30)
    await expect(tab.composer.locator(".file")).to_contain_text("Not attached")
    await tab.button("Remove map.png").click()
    await tab.button("Send").click()
    await expect(tab.composer).to_be_hidden()
    await eventually(lambda: friend.walk(in_="inbox"))
    assert [file["inline"] for file in (await received(friend))["attachments"]] == [True, True]
