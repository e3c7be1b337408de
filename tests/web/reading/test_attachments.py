"""What comes with a message."""

from zipfile import ZipFile

from playwright.async_api import expect

from tests.mime.samples import message, multipart, part
from tests.search.documents import attaching
from tests.support.pictures import picture
from tests.web.reading.looks import audit, on_both_screens

MARKUP = "<img src=x onerror=alert(1)> Größe"
FILES = {
    "harbour.png": picture("PNG", "teal", size=(900, 1400)),
    "notes.txt": MARKUP.encode("cp1252"),
    f"contract{' and annex' * 12}.pdf": picture("PDF", "white", "silver", size=(210, 297)),
    "broken.pdf": b"%PDF-1.4",
    "logo.svg": b"<svg xmlns='http://www.w3.org/2000/svg' onload='alert(1)'/>",
}


async def saved_by(tab, link):
    async with tab.page.expect_download() as started:
        await link.press("Enter")
    download = await started.value
    return download.suggested_filename, await download.path()


@on_both_screens
async def test_files_are_previewed_in_turn_and_saved_singly_or_together(host, me, screen):
    await me.add(attaching("Papers", FILES))
    async with host.tab(me, **screen) as tab:
        tab.tolerate("422")
        await tab.open("Papers")
        await expect(tab.reader.locator(".thumbnail img")).to_have_count(2)
        await audit(tab)
        opener = tab.reader.get_by_role("button", name="harbour.png")
        await opener.press("Enter")
        await expect(tab.dialog.get_by_role("img", name="harbour.png")).to_be_in_viewport(ratio=1)
        await audit(tab)
        await tab.press("ArrowRight")
        await tab.dialog.get_by_role("img", name="Page 1 of 2").scroll_into_view_if_needed()
        await expect(tab.dialog.get_by_role("img", name="Page 2 of 2")).to_be_visible()
        await audit(tab)
        await tab.button("Next file").click()
        await expect(tab.dialog.get_by_role("alert")).to_contain_text("It may be damaged")
        await tab.button("Next file").click()
        await expect(tab.dialog.locator("pre")).to_have_text(MARKUP)
        await expect(tab.dialog.get_by_role("status")).to_contain_text("4 of 4")
        name, path = await saved_by(tab, tab.dialog.get_by_role("link", name="Download"))
        assert (name, path.read_bytes()) == ("notes.txt", FILES["notes.txt"])
        await tab.press("Escape")
        await expect(opener).to_be_focused()

        name, _ = await saved_by(tab, tab.reader.get_by_role("link", name="logo.svg"))
        assert name == "logo.svg"
        name, path = await saved_by(tab, tab.reader.get_by_role("link", name="Save all"))
        with ZipFile(path) as archive:
            assert {name: archive.read(name) for name in archive.namelist()} == FILES
        assert name == "attachments.zip"


async def test_an_attached_message_opens_in_place_and_its_photo_can_be_saved(tab, listener):
    html = part(
        b"text/html", f'<p>The quince<img src="cid:a"><img src="{listener.url}/a">'.encode()
    )
    photo = part(b"image/png", b"PNG", b"Content-ID: <a>")
    inner = b"From: bo@example.org\r\nSubject: Trees\r\n" + multipart(b"related", html, photo)
    attached = part(b"message/rfc822", inner, b"Content-Disposition: attachment")
    await tab.me.add(b"Subject: Orchard\r\n" + multipart(b"mixed", message(), attached))
    await tab.open("Orchard")
    card = tab.page.locator("article")
    await expect(card.get_by_role("link", name="Trees.eml")).to_be_visible()
    await card.locator("summary", has_text="Trees").click()
    await expect(card.frame_locator("iframe").locator("body")).to_have_text("The quince")
    await expect(tab.button("Load images")).to_be_visible()
    assert listener.paths == []
    await tab.button("Load images").click()
    await expect(tab.frame().locator("img").last).to_have_js_property("naturalWidth", 200)
    await card.get_by_text("Save the image").click()
    async with tab.page.expect_download() as saved:
        await card.get_by_role("link", name="attachment.png").click()
    assert (await (await saved.value).path()).read_bytes() == b"PNG"
