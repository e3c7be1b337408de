"""Each test reads the PDF that the browser makes."""

import re
from datetime import timedelta

import pypdfium2
from playwright.async_api import expect

from tests.support.api import letter
from tests.web.letters import rich_letter
from tests.web.reading.test_hostile_mail import HOSTILE
from tests.web.tab import NOON

COVERING = """
<style>:host, html, body { position: fixed !important; inset: -500px !important }
  dl, dd, h1, .printout { display: none !important } @page { margin: 0 }</style>
<div style="position:fixed; inset:-999px; z-index:9999; background:#000"></div>
<div style="position:relative; top:-200px; height:400px; background:#000"></div>
"""


async def paper(tab):
    return pypdfium2.PdfDocument(await tab.page.pdf(format="A4", prefer_css_page_size=True))


async def printed(tab, begin):
    """A browser without a screen has no dialog, so the PDF is made when one would open."""
    await tab.page.evaluate("() => { window.print = () => { document.body.dataset.asked = '' } }")
    await begin
    await expect(tab.page.locator("body[data-asked]")).to_be_attached()
    await tab.page.evaluate("delete document.body.dataset.asked")
    return await paper(tab)


def letters_of(pdf):
    """Without white space, which a PDF leaves to be guessed."""
    return "".join("".join(page.get_textpage().get_text_range() for page in pdf).split())


def images_in(pdf):
    images = (page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE]) for page in pdf)
    return [image.get_px_size() for page in images for image in page]


def lightness(page, share):
    """Of the top `share` of a page, from 0 to 255."""
    pixels = page.render(scale=0.5).to_numpy()
    return pixels[: int(share * len(pixels)), :, :3].mean()


async def test_a_conversation_prints_whole_in_light_colours(host, me, listener):
    rows = "".join(f"<tr><td>Rich {n}</td></tr>" for n in range(100))
    html = (
        f'<img src="cid:picture"><img src="{listener.url}/logo">'
        f'<table width="900"><tr><td><table>{rows}</table><td align="right">Edge</table>'
        "<details><summary>More</summary>Detail</details>Ann wrote:<blockquote>Quoted</blockquote>"
    )
    thread = b"References: <0@example.org>\r\n"
    plain = "".join(f"Plain {n}\r\n" for n in range(100))
    mail = [
        letter("Plan", body=plain, Message_ID="<0@example.org>", Cc="cy@example.org"),
        thread + rich_letter("Re: Plan", html, files=[("agenda.html", b"1")]),
        thread + letter("Re: Plan", body="Yes.\r\n\r\nAnn wrote:\r\n> The last line"),
    ]
    for n, raw in enumerate(mail):
        await me.add(raw, seen=True, received_at=(NOON + timedelta(hours=n)).isoformat())

    def assert_whole(pdf):
        text = letters_of(pdf)
        for kind in ("Plain", "Rich"):  # a line that is cut in two would be on both pages
            assert re.findall(rf"{kind}(\d+)", text) == [str(n) for n in range(100)]
        for words in ("Cccy@example.org", "Edge", "Detail", "Quoted", "agenda.html"):
            assert words in text
        assert text.count("Fromann@example.org") == 3
        assert text.startswith("PlanFrom")
        assert text.endswith("Thelastline")
        assert "Inbox" not in text
        assert 5 <= len(pdf) <= 6
        assert lightness(pdf[0], 1) > 240

    async with host.tab(me, color_scheme="dark") as tab:
        await tab.open("Plan")
        await expect(tab.reader.locator(".card.folded")).to_have_count(2)
        assert_whole(await paper(tab))  # as from the browser's menu

        assert_whole(pdf := await printed(tab, tab.press("Control+p")))
        assert (images_in(pdf), listener.paths) == ([(3, 2)], [])
        await expect(tab.reader.locator(".card.folded")).to_have_count(2)

        await tab.press(";")
        await tab.button("Load images").click()
        await expect(tab.frame().locator("img").last).to_have_js_property("naturalWidth", 200)
        assert_whole(pdf := await printed(tab, tab.button("Print", tab.reader).click()))
        assert (images_in(pdf), listener.paths) == ([(3, 2), (200, 300)], ["/logo"])
        await expect(tab.page.locator(".printout")).to_have_count(0)
        await expect(tab.page).to_have_title(re.compile("mailstore"))


async def test_hostile_html_stays_inert_and_off_the_headers_even_unsanitised(tab, listener):
    tab.tolerate("Content Security Policy", "sandbox")
    hostile = HOSTILE.format(url=listener.url) + COVERING

    async def unsanitised(route):
        await route.fulfill(response=await route.fetch(), body=hostile)

    await tab.route("**/v1/messages/*/html", unsanitised)
    await tab.me.add(rich_letter("Prize", "<p>Replaced on the way</p>"))
    await tab.open("Prize")
    await expect(tab.frame().get_by_text("The end")).to_be_attached()
    pdf = await printed(tab, tab.button("Print").click())
    assert letters_of(pdf).startswith("PrizeFromann@example.orgTome@example.com")
    assert lightness(pdf[0], 0.14) > 240
    assert listener.paths == []
    assert "mailstore" in await tab.page.title()
