"""Previews of attachments, and all of them as one archive."""

from io import BytesIO
from zipfile import ZipFile

import pytest
from PIL import ExifTags, Image

from mailstore.mime.message import Attachment
from mailstore.mime.previewing import PAGE_CHARACTERS
from mailstore.mime.zipping import zipped
from mailstore.service.painting import painter
from tests.mime.samples import message, multipart, part
from tests.search.documents import attaching
from tests.support.api import problem_of
from tests.support.pictures import picture
from tests.support.stores import embedded_only


async def added(me, raw):
    """Where the message is, and its files."""
    path = f"/v1/messages/{(await me.add(raw))['id']}"
    return path, (await me.get(path))["attachments"]


def preview(me, path, file, **params):
    return me.http.get(f"{path}/attachments/{file['id']}/preview", params=params)


def drawn(response):
    assert response.headers["content-type"] == "image/webp", response.text
    image = Image.open(BytesIO(response.content))
    colour = pytest.approx(image.convert("RGB").getpixel((5, 5)), abs=8)
    return image.size, colour, int(response.headers["mailstore-pages"])


@embedded_only
async def test_a_photo_is_drawn_upright_and_a_pdf_page_by_page(me):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    files = {
        "a.jpg": picture("JPEG", "red", size=(1600, 800), exif=exif),
        "b.pdf": picture("PDF", "red", "blue", size=(100, 50)),
        "c.png": picture("PNG", 0x8000, mode="I;16"),
    }
    path, (photo, pdf, scan) = await added(me, attaching("Files", files))
    assert (photo["preview"], pdf["preview"]) == ("image", "pdf")
    assert drawn(await preview(me, path, photo, size="thumbnail")) == ((200, 400), (255, 0, 0), 1)
    assert drawn(await preview(me, path, pdf, page=2)) == ((2000, 1000), (0, 0, 255), 2)
    assert drawn(await preview(me, path, scan)) == ((60, 40), (128, 128, 128), 1)
    assert problem_of(await preview(me, path, pdf, page=3)) == (404, "not_found")

    await me.delete(path)
    assert problem_of(await preview(me, path, pdf, page=2)) == (404, "not_found")


@embedded_only
async def test_what_is_active_mislabelled_damaged_huge_or_slow_is_not_shown(me, monkeypatch):
    page = b"<svg xmlns='http://www.w3.org/2000/svg'><script>alert(1)</script></svg>"
    inert = dict.fromkeys(["a.svg", "b.html", "c.png", "d.pdf"], page)
    inert |= {"e.txt": b"MZ\0\0", "f.exe": picture("PNG", "red")}
    failing = {"g.pdf": b"%PDF-1.4", "h.png": picture("PNG", 0, size=(8001, 8000), mode="1")}
    path, files = await added(me, attaching("Files", inert | failing))
    assert [file["preview"] for file in files] == [None] * 6 + ["pdf", "image"]
    for file in files:
        assert problem_of(await preview(me, path, file)) == (422, "invalid_request")

    path, [sound] = await added(me, attaching("Slow", {"a.png": picture("PNG", "red")}))
    monkeypatch.setattr(painter, "SECONDS", 0)
    assert problem_of(await preview(me, path, sound)) == (422, "invalid_request")


async def test_text_is_read_in_its_own_charset_and_paged_at_line_ends(me):
    attached, long = b"Content-Disposition: attachment", "<b>a line</b>\n" * (PAGE_CHARACTERS // 10)
    parts = [
        part(b"text/plain; charset=koi8-r", "Привет".encode("koi8-r"), attached),
        part(b"text/csv; charset=us-ascii", "Größe;1".encode("utf-16"), attached),
        part(b"text/plain", long.encode(), attached),
    ]
    path, (russian, table, log) = await added(me, multipart(b"mixed", message(), *parts))
    assert (await preview(me, path, russian)).text == "Привет"
    assert (await preview(me, path, table)).text == "Größe;1"
    first, second = [await preview(me, path, log, page=page) for page in (1, 2)]
    assert (first.text + second.text, first.text[-1]) == (long, "\n")
    assert first.headers["mailstore-pages"] == "2"
    assert first.headers["content-type"] == "text/plain; charset=utf-8"
    assert first.headers["x-content-type-options"] == "nosniff"


async def test_an_archive_holds_the_files_of_a_message_or_of_one_attached_to_it(me):
    async def unpacked(**params):
        response = await me.http.get(f"{path}/attachments.zip", params=params)
        with ZipFile(BytesIO(response.content)) as archive:
            return {name: archive.read(name) for name in archive.namelist()}

    files = {"Größe.bin": bytes(range(256)) * 1000, "b.bin": b""}
    inner = attaching("Inner", files)
    path, [file] = await added(me, multipart(b"mixed", message(), part(b"message/rfc822", inner)))
    assert await unpacked() == {"Inner.eml": inner}
    assert await unpacked(attachment_id=file["id"]) == files
    assert await unpacked(inline=True) == {}


def test_the_names_in_an_archive_are_safe_and_distinct():
    names = [
        ("a.txt", "a.txt"),
        ("a (2).txt", "a (2).txt"),
        ("A.TXT", "A (3).TXT"),
        ("a.txt. ", "a (4).txt"),
        ("../up\\c:d", "_up_c_d"),
        ("NUL.txt", "_NUL.txt"),
        ("\xe9", "\xe9"),
        ("e\u0301", "e\u0301 (2)"),
        ("ü" * 250 + ".pdf", "ü" * 100 + ".pdf"),
        (None, "attachment.txt"),
    ]
    files = [Attachment("1", name, "text/plain", None, False, b"") for name, _ in names]
    assert ZipFile(BytesIO(zipped(files, 0))).namelist() == [name for _, name in names]
