"""What comes with a message."""

from playwright.async_api import expect

from tests.mime.samples import message, multipart, part


async def test_an_attached_message_opens_in_place_and_its_photo_can_be_saved(tab):
    tab.tolerate("Blocked script execution")
    html = part(b"text/html", b'<p>The quince<img src="cid:a"></p>')
    photo = part(b"image/png", b"PNG", b"Content-ID: <a>")
    inner = b"From: bo@example.org\r\nSubject: Trees\r\n" + multipart(b"related", html, photo)
    attached = part(b"message/rfc822", inner, b"Content-Disposition: attachment")
    await tab.me.add(b"Subject: Orchard\r\n" + multipart(b"mixed", message(), attached))
    await tab.open("Orchard")
    card = tab.page.locator("article")
    await expect(card.get_by_role("link", name="Trees.eml")).to_be_visible()
    await card.locator("summary", has_text="Trees").click()
    await expect(card.frame_locator("iframe").locator("body")).to_have_text("The quince")
    await card.get_by_text("Save the image").click()
    async with tab.page.expect_download() as saved:
        await card.get_by_role("link", name="attachment.png").click()
    assert (await (await saved.value).path()).read_bytes() == b"PNG"
