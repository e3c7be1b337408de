"""Limits count for a message, however it is cut into parts. What is within them is read whole."""

import binascii
from random import Random

from mailstore.mime.html_text import MAX_HTML_READ
from mailstore.mime.parse import parse
from mailstore.mime.scanning import WINDOW
from tests.mime.samples import message, multipart, part


def mixed(*parts):
    return parse(b"Subject: Plan\r\n" + multipart(b"mixed", *parts))


def test_html_is_read_up_to_one_limit_and_plain_text_after_it_still():
    html = part(b"text/html", b"word".ljust(MAX_HTML_READ // 100))
    mail = mixed(*[html] * 200, part(b"text/plain", b"Goodbye"))
    assert mail.text.split() == ["word"] * 101 + ["Goodbye"]
    assert mail.html.count("word") == 200


def test_images_embedded_in_many_parts_do_not_use_up_the_limit():
    html = part(b"text/html", b'<img src="data:image/png;base64,' + b"A" * 1_000_000 + b'">Hello')
    assert mixed(*[html] * 6).text.split() == ["Hello"] * 6


def test_flowed_text_past_the_limit_keeps_its_line_breaks():
    flowed = part(b"text/plain; format=flowed", b"one \r\ntwo\r\n" + b"x" * 1_500_000)
    text = mixed(*[flowed] * 3).text
    assert (text.count("one two"), text.count("one \ntwo")) == (2, 1)


def test_the_headers_of_all_parts_count_together():
    file = part(b"image/png" + b";a=b" * 10_000, b"PNG")
    assert len(mixed(*[file] * 10).attachments) == 10
    mail = mixed(*[file] * 110)
    assert (mail.subject, mail.attachments) == ("Plan", ())


def test_encoded_words_past_the_limit_stay_as_written():
    word = "=?utf-8?q?" + "a" * 60_000 + "?="
    mail = parse(message(*[b"X-Note: " + word.encode()] * 20, b"Subject: =?utf-8?q?Plan?="))
    notes = [value for name, value in mail.headers if name == "X-Note"]
    assert (notes, mail.subject) == (["a" * 60_000] * 17 + [word] * 3, "Plan")


def test_long_quoted_printable_loses_nothing_between_its_pieces():
    content = Random(1).randbytes(5 * WINDOW) + b"x" * 3 * WINDOW + b"\xff"
    head = b"Content-Type: image/png\r\nContent-Transfer-Encoding: quoted-printable\r\n\r\n"
    encoded = binascii.b2a_qp(content, istext=False)
    for body in (encoded, encoded.replace(b"=\r\n", b"").replace(b"=\n", b"")):
        assert parse(head + body).attachments[0].content == content


def test_an_image_is_inline_wherever_in_long_html_it_is_named():
    image = b"Content-ID: <logo>\r\n" + part(b"image/png", b"PNG")
    for offset in range(WINDOW - 20, WINDOW + 2):
        html = part(b"text/html", b"x" * offset + b'<img src="cid:logo">')
        assert mixed(html, image).attachments[0].inline
