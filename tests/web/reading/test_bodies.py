"""What a message says: its size, links, quotations and source, and when it does not load."""

from playwright.async_api import expect

from tests.support.api import letter
from tests.support.servers import eventually
from tests.web.letters import rich_letter
from tests.web.tab import PHONE, deliver

LINES = "".join(f"<p>Line {n}</p>" for n in range(80))
OUTLOOK = "FYI\r\n\r\n-----Original Message-----\r\nFrom: Bob\r\nSent: Monday\r\n\r\nThe news"
# A subject, a body, and whether its news is folded away.
TEXTS = [
    ("FW: Outlook", OUTLOOK, False),
    ("WG: Ruled", OUTLOOK.replace("-----Original Message-----", "_" * 32), False),
    ("Fwd: Apple", "FYI\r\n\r\nBegin forwarded message:\r\n\r\n> From: Bob\r\n> The news", False),
    ("A comment", "Hello,\r\n\r\nBob wrote:\r\n> The news", False),
    ("Re: Log", "The log says:\r\n\r\n> The news", False),
    ("RE: Answer", OUTLOOK, True),
    ("[dev] AW: Antwort", "Ja.\r\n\r\nAm Montag schrieb Bob:\r\n> The news", True),
]
PAGES = [
    ("A review", "<p>Bob wrote:</p><blockquote>The news</blockquote>", False),
    ("Re: Build", "<p>The build failed with:</p><blockquote>The news</blockquote>", False),
    ("Re: Yes", "<p>Yes.</p><p>Bob wrote:</p><blockquote>The news</blockquote>", True),
]


async def is_taller(tab, than):
    async def check():
        return (await tab.reader.locator("iframe").bounding_box())["height"] > than

    await eventually(check)


async def scrolled(tab, check):
    async def holds():
        return check(await tab.reader.locator(".sheet").evaluate("sheet => sheet.scrollTop"))

    await eventually(holds)


async def test_only_a_reply_folds_its_quotation(tab):
    for subject, body, _ in TEXTS:
        await tab.me.add(letter(subject, body=body))
    for subject, html, _ in PAGES:
        await tab.me.add(rich_letter(subject, html))
    for subject, body, folded in TEXTS + PAGES:
        await tab.rows.filter(has_text=subject.split()[-1]).locator(".date").click()
        await expect(tab.reader.get_by_role("heading")).to_contain_text(subject.split()[-1])
        news = (tab.frame() if "<p>" in body else tab.reader.locator(".text")).get_by_text("news")
        await expect(news).to_be_attached()
        await expect(tab.button("Quoted text")).to_have_count(int(folded))
        await expect(news).to_be_visible(visible=not folded)


async def test_html_has_its_height_before_its_images_and_grows_with_them(tab, listener):
    details = '<details><summary>More</summary><p style="height:500px">Inside</p></details>'
    await tab.me.add(rich_letter("Slow", f'<img src="{listener.url}/slow">{LINES}{details}'))
    await tab.open("Slow")
    await is_taller(tab, 2500)
    await tab.button("Load images").click()
    await expect(tab.frame().locator("img[src]")).to_be_attached()
    await expect(tab.frame().get_by_text("Line 9", exact=True)).to_be_in_viewport()
    await expect(tab.reader.locator(".html[aria-busy]")).to_have_count(0)
    height = (await tab.reader.locator("iframe").bounding_box())["height"]
    assert height > 2500
    listener.hurry.set()
    await is_taller(tab, height + 250)
    await tab.frame().get_by_text("More").press("Space")
    await is_taller(tab, height + 750)


async def test_links_lead_within_the_message_and_to_the_composer(tab):
    html = (
        '<a href="#fu%C3%9F">Down</a> <a href="mailto:bob@example.org?subject=Hello">Write</a>'
        f'{LINES}<details><summary>Notes</summary><a name="fuß">Note</a> <a href="#">Up</a>'
    )
    await tab.me.add(rich_letter("Links", html))
    await deliver(tab.me, "Plain", body="Ask <cy@example.org>.")
    await tab.open("Links")
    frame = tab.frame()
    await frame.get_by_text("Down").click()
    await expect(frame.get_by_text("Note", exact=True)).to_be_in_viewport()
    await frame.get_by_text("Up").click()
    await expect(frame.get_by_text("Down")).to_be_in_viewport()
    await frame.get_by_text("Write").click()
    await expect(tab.composer.locator(".person")).to_have_text("bob@example.org")
    await expect(tab.composer.get_by_role("textbox", name="Subject")).to_have_value("Hello")
    await tab.open("Plain")
    await tab.reader.get_by_role("link", name="cy@example.org").click()
    await expect(tab.composer.locator(".person", has_text="cy@example.org")).to_have_count(1)
    assert len(tab.page.context.pages) == 1


async def test_space_pages_after_a_click_anywhere_in_the_mail(tab):
    await tab.me.add(rich_letter("Rich", LINES))
    await deliver(tab.me, "Re: Plain", body="Yes.\r\n\r\nBob wrote:\r\n" + "> Well?\r\n" * 200)
    await tab.open("Rich")
    await tab.frame().get_by_text("Line 0").click()
    await tab.press("Space")
    await scrolled(tab, lambda top: top > 500)
    await tab.press("Shift+Space")
    await scrolled(tab, lambda top: top == 0)
    await tab.press("End")
    await expect(tab.frame().get_by_text("Line 79")).to_be_in_viewport()
    await tab.open("Re: Plain")
    await tab.button("Quoted text").click()
    await tab.press("Space")
    await scrolled(tab, lambda top: top > 500)
    await expect(tab.reader.locator("blockquote")).to_be_visible()


async def test_a_failed_load_is_said_in_words_and_can_be_tried_again(tab):
    tab.tolerate("Failed to load resource")
    failures = [
        lambda route: route.fulfill(status=503, json={"code": "unavailable"}),
        lambda route: route.fulfill(status=502, content_type="text/html", body="<h1>Gateway</h1>"),
        lambda route: route.abort(),
    ]
    await tab.route("**/v1/messages/*/html", lambda route: failures[0](route))
    await tab.me.add(rich_letter("Rich", "<b>Words</b>"))
    while failures:
        await tab.press("u")
        await expect(tab.reader).to_be_hidden()
        await tab.open("Rich")
        await expect(tab.reader.get_by_role("alert")).to_contain_text("formatting did not load")
        await expect(tab.reader.locator(".text")).to_have_text("Words")
        await expect(tab.reader.locator("iframe")).to_be_hidden()
        failures.pop(0)

    failures.append(lambda route: route.continue_())
    await tab.button("Try again").click()
    await expect(tab.frame().locator("b")).to_be_visible()
    await expect(tab.reader.locator(".text, [role=alert]")).to_have_count(0)


async def test_the_source_reads_each_part_in_its_own_charset(tab):
    parts = [
        ("koi8-r", "Привет"),
        ("iso-8859-1", "Grüße"),
        ("shift_jis", "日本語"),
        ("utf-8", "né"),
    ]
    raw = 'Subject: Süß\r\nContent-Type: multipart/mixed; boundary="b"\r\n\r\n'.encode()
    for charset, text in parts:
        part = f"--b\r\nContent-Type: text/plain; charset={charset}\r\n\r\n-- \r\n{text}\r\n"
        raw += part.encode(charset)
    await tab.me.add(raw + "--b\r\n\r\nfaçade\r\n--b--\r\n".encode("cp1252"))
    await tab.open("Süß")
    await tab.button("More for this message").click()
    await tab.page.get_by_role("menuitem", name="Show original").click()
    for text in ["Subject: Süß", *(text for _, text in parts), "façade"]:
        await expect(tab.dialog).to_contain_text(text)


async def test_a_newsletter_is_legible_on_a_small_dark_phone(host, me):
    html = (
        "<style>:root { color-scheme: light dark }"
        "@media (prefers-color-scheme: dark) { p { color: #fff } }</style>"
        '<table width="700" style="min-width:700px"><tr><td width="700">'
        f'<img src="cid:picture" width="700" height="50"><p>{"Some words. " * 30}</p></table>'
    )
    await me.add(rich_letter("News", html))
    small = PHONE | {"viewport": {"width": 320, "height": 640}}
    async with host.tab(me, color_scheme="dark", **small) as tab:
        await tab.open("News")
        words = tab.frame().locator("p")
        await expect(tab.reader.locator("iframe")).to_be_visible()
        await expect(words).to_have_css("color", "rgb(0, 0, 0)")
        await expect(tab.reader.locator("iframe")).to_have_css(
            "background-color", "rgb(255, 255, 255)"
        )
        await expect(tab.frame().locator("html")).to_have_css("zoom", "1")
        box = await words.bounding_box()
        assert 0 < box["x"] < box["x"] + box["width"] < 320
