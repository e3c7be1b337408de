"""Parts that wrap what a reader should see."""

import binascii
import struct
from base64 import b64encode
from random import Random

import pytest

from mailstore.mime.addresses import spellings
from mailstore.mime.file_types import download_name
from mailstore.mime.parse import parse
from mailstore.mime.sanitise import sanitise
from mailstore.mime.unpacking import MAX_DEPTH
from tests.mime.samples import message, multipart, part

PLAIN = part(b"text/plain", b"Plain")
PDF = part(b'application/pdf; name="a.pdf"', b"%PDF-")
# A run from the prelude, literals, and the run that ends it (MS-OXRTFCP section 2.1.3).
RTF = bytes(8) + b"LZFu" + bytes(4) + b"\x41\x00\x04 Hi!}\x0d\xa0"


def encoded(content_type, content):
    return part(content_type, b64encode(content), b"Content-Transfer-Encoding: base64")


def files_of(mail):
    return [(one.id, one.name, one.content) for one in mail.attachments]


def cms(last_arc, content):
    """With indefinite lengths and the content in pieces, as a sender that streams writes it."""
    kind = bytes.fromhex("06092a864886f70d0107")
    pieces = [content[at : at + 100] for at in range(0, len(content), 100)]
    octets = b"".join(b"\x04%c%b" % (len(piece), piece) for piece in pieces)
    fields = b"\x02\x01\x01\x31\x80\x30\x00\0\0\x30\x80%b\x01\xa0\x80\x24\x80%b" % (kind, octets)
    return b"\x30\x80%b%c\xa0\x80\x30\x80%b" % (kind, last_arc, fields) + bytes(12)


def tnef(*attributes):
    records = (struct.pack("<BHHI", 1, name, 0, len(v)) + v + bytes(2) for name, v in attributes)
    return b"\x78\x9f\x3e\x22\0\0" + b"".join(records)


def mapi(kind, name, value):
    return struct.pack("<IHHII", 1, kind, name, 1, len(value)) + value + bytes(-len(value) % 4)


SIGNED = cms(2, multipart(b"mixed", PLAIN, PDF))
WINMAIL = tnef(
    (0x9003, mapi(0x102, 0x1009, RTF)),
    (0x9002, b""),
    (0x8010, b"GRUSSE~1.PDF\0"),
    (0x800F, b"%PDF-"),
    (0x9005, mapi(0x1F, 0x3707, "../Grüße.pdf\0".encode("utf-16-le"))),
)


def test_signed_content_gives_its_text_and_files():
    mail = parse(encoded(b"application/x-pkcs7-mime", SIGNED))
    assert (mail.text, files_of(mail)) == ("Plain", [("1.1", "a.pdf", b"%PDF-")])
    assert mail.attachment("1").content == SIGNED


def test_a_signed_document_stays_a_file():
    signed = encoded(b"application/pkcs7-mime; name=a.pdf.p7m", cms(2, b"%PDF-"))
    mail = parse(multipart(b"mixed", PLAIN, signed))
    assert (mail.text, [one.name for one in mail.attachments]) == ("Plain", ["a.pdf.p7m"])


@pytest.mark.parametrize(
    "raw",
    [
        encoded(b"application/pkcs7-mime", cms(3, b"secret")),
        multipart(
            b"encrypted",
            part(b"application/pgp-encrypted", b"Version: 1"),
            part(b"application/octet-stream", b"secret"),
        ),
    ],
    ids=["S/MIME", "OpenPGP"],
)
def test_encrypted_mail_says_so(raw):
    mail = parse(raw)
    assert (mail.is_encrypted, len(mail.attachments)) == (True, 1)
    assert "encrypted" in mail.preview


def test_winmail_gives_its_rtf_as_text_and_its_files_by_their_long_names():
    mail = parse(encoded(b"application/octet-stream", WINMAIL))
    assert (mail.text, files_of(mail)) == ("Hi!", [("1.1", "Grüße.pdf", b"%PDF-")])
    assert mail.attachments[0].content_type == "application/pdf"


def test_the_text_of_winmail_is_left_out_only_if_it_adds_nothing():
    def text_of(plain, packed):
        winmail = encoded(b"application/ms-tnef", tnef((0x800C, packed + b"\0")))
        return parse(multipart(b"mixed", part(b"text/plain", plain), winmail)).text

    assert text_of(b"It is\r\nhere<http://a.test>.", b"It is here.").count("here") == 1
    assert "4711" in text_of(b"The door code is below.", b"The door code is 4711")
    assert "postscript" in text_of(b"word " * 500, b"word " * 500 + b"postscript")


def test_damaged_winmail_stays_listed_after_what_could_be_read():
    mail = parse(encoded(b"application/ms-tnef", WINMAIL[:-10]))
    assert [one.id for one in mail.attachments] == ["1.1", "1"]


@pytest.mark.parametrize("whole", [SIGNED, WINMAIL], ids=["S/MIME", "TNEF"])
def test_a_wrapper_with_wrong_bytes_can_still_be_downloaded(whole):
    random = Random(1)
    for _ in range(300):
        damaged = bytearray(whole[: random.randint(20, 2 * len(whole))])
        damaged[random.randrange(len(damaged))] = random.randrange(256)
        assert parse(encoded(b"application/pkcs7-mime", damaged)).attachment("1").content == damaged


def test_uuencoded_files_leave_the_text_and_talk_of_them_does_not():
    block = b"begin 644 a.txt\n" + binascii.b2a_uu(b"One") + b"`\nend\n"
    mail = parse(message(body=b"begin 644 is the first line\nHi\n" + block + b"Bye"))
    assert mail.text == "begin 644 is the first line\nHi\nBye"
    assert files_of(mail) == [("u1", "a.txt", b"One")]


@pytest.mark.parametrize(
    ("content_type", "body", "text"),
    [
        (b"text/enriched", b"<color><param>red</param>a\nb</color>\n\n<<c>", "a b\n<c>"),
        (b"text/richtext", b"<bold>a</bold><nl><lt>b<comment>c</comment>", "a\n<b"),
        (b"text/rtf", rb"{\rtf1\ansi Gr\'fc\'dfe}", "Grüße"),
        (b"text/rtf", rb"{\rtf1{\fonttbl{\f1\fcharset204 A;}}\f1\'cc\u1080?\par b}", "Ми\nb"),
        (b"text/plain; name=a.txt", b"Named", "Named"),
        (b"text/plain; charset=utf-8", b"Fr\xf6sche", "Frösche"),
        (b"text/plain", "こんにちは".encode("cp932"), "こんにちは"),
        (b"text/html", b"<!--#rotate>Hi", "Hi"),
        (b"multipart/mixed; boundary=a", b"--b\nContent-Type: text/html\n\n<p>Hi\n--b--", "Hi"),
        (b"message/rfc822", b"Subject: One\n\nHi", "Subject: One\n\nHi"),
        (b"multipart/mixed; boundary=b", b"Hi\n--b\nContent-Type: text/plain\n\n--b--", "Hi"),
    ],
)
def test_the_only_part_is_the_text(content_type, body, text):
    assert parse(part(content_type, body)).text == text


@pytest.mark.parametrize(
    ("header", "source"),
    [
        (b"Content-Location: https://x.org/a.png", b"https://x.org/a.png"),
        (b"Content-Location: https://x.org/img/a%20b.png", b"img/a b.png"),
        (b"Content-ID: <A@x>", b"a@x"),
        (b"Content-Disposition: inline; filename=a.png", b"cid:a.png"),
    ],
)
def test_an_image_shows_by_any_of_its_names(header, source):
    html = part(b"text/html", b'Hi<img src="%b"><img src="https://y.org/a.png">' % source)
    mail = parse(multipart(b"related", html, part(b"image/png", b"PNG", header)))
    shown = sanitise(mail.html, cid_urls={mail.attachments[0].cid: "/1"}, remote=False)
    assert (shown.html, mail.has_attachments) == ('Hi<img src="/1"><img>', False)


def test_html_that_is_only_a_picture_is_shown_with_the_text():
    html = part(b"text/html", b'<img src="https://x.org/poster.png" width="200">')
    shown = parse(multipart(b"alternative", PLAIN, html)).html
    assert ("poster.png" in shown, "Plain" in shown) == (True, True)


def test_messages_are_opened_to_a_limited_depth_and_share_the_limit_on_parts():
    raw = b"Content-Type: message/rfc822\n\n" * 500 + PLAIN
    assert len(list(parse(raw).every_attachment())) == MAX_DEPTH + 1
    inner = part(b"message/rfc822", multipart(b"related", PLAIN, *[PDF] * 600))
    first, second = parse(multipart(b"mixed", inner, inner)).attachments
    assert (len(first.message.attachments), second.message.attachments) == (600, ())


@pytest.mark.parametrize(
    ("content_type", "name"),
    [
        (b"image/jpeg", "attachment.jpg"),
        (b"application/octet-stream", "attachment.pdf"),
        (b"message/rfc822", "message.eml"),
    ],
)
def test_a_nameless_part_downloads_with_its_extension(content_type, name):
    assert download_name(parse(part(content_type, b"%PDF-")).attachments[0]) == name


@pytest.mark.parametrize(
    "word",
    [
        b"=?koi8-r?q?\xed\xc9=D2?=",
        "=?iso-8859-1?q?Мир?=".encode(),
        b"=?utf-8?q?=D0\x9c\xd0\xb8=D1=80?=",
    ],
)
def test_raw_bytes_in_an_encoded_word_are_read_by_the_charset_that_fits(word):
    assert parse(message(b"Subject: " + word)).subject == "Мир"


@pytest.mark.parametrize(
    ("written", "email"),
    [(b"<(a (b)) nora @ x.org (c)>", "nora@x.org"), (b'<"a(b)"@x.org(c)>', '"a(b)"@x.org')],
)
def test_a_comment_is_no_part_of_an_address(written, email):
    assert parse(message(b"From: Nora " + written)).sender.email == email


def test_unlabelled_text_is_read_in_the_charset_of_the_subject():
    raw = message(b"Subject: =?koi8-r?q?=ED?=", body="Мир".encode("koi8-r"))
    assert parse(raw).text == "Мир"


def test_an_international_domain_has_both_spellings():
    both = {"jan@bücher.example", "jan@xn--bcher-kva.example"}
    assert [set(spellings(email)) for email in both] == [both, both]


@pytest.mark.parametrize(
    ("style", "sheet"),
    [
        ('<style media="print"><!-- p{top:0} -->', "@media print{p{top:0}}"),
        ("<style>@media (width<600px){p{top:0}}", "@media (600px>width){p{top:0}}"),
        ('<style media="(1px<=width<9px)">p{top:0}', "@media (9px>width>=1px){p{top:0}}"),
        ('<style media="x{}@import url(//x.org)">p{top:0}', ""),
    ],
)
def test_a_style_sheet_keeps_its_condition(style, sheet):
    html = sanitise(f"{style}</style>", cid_urls={}, remote=False).html
    assert html == (sheet and f"<style>{sheet}</style>")
