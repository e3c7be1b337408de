"""Undoing base64 and quoted-printable, as senders really write them (RFC 2045 section 6)."""

import binascii
import re
import string
from collections.abc import Iterator

from mailstore.mime.scanning import WINDOW, scan
from mailstore.mime.uuencoding import decode_uuencoded

_ALPHABET = (string.ascii_letters + string.digits + "+/=").encode()
_NOT_ALPHABET = bytes(set(range(256)) - set(_ALPHABET))
# What a mailing list appends begins with a rule or with words.
_FOOTER = re.compile(rb"^(?:--|__|\S{1,30}+ ++\S)", re.MULTILINE)
# In pieces of whole quads: decoding holds the GIL, and 50 MiB at once would stall the event loop.
_UNPADDED = re.compile(rb"[^=]{2,65536}")
_PADDED_SOFT_BREAK = re.compile(rb"=[ \t]++(?=\r?\n)")
_ESCAPE = re.compile(rb"=(?<!==)")


def decode_body(body: bytes, encoding: str) -> bytes:
    """The content of a part whose Content-Transfer-Encoding header says `encoding`."""
    encoding = encoding.lstrip("\"' ").lower()
    if encoding.startswith("quoted-printable"):
        return b"".join(_decode_quoted_printable(body))
    if encoding.removeprefix("x-").startswith("uue"):
        return decode_uuencoded(body)
    if not encoding.startswith("base64"):
        return body
    if body.translate(None, _ALPHABET + b"\r\n") and (footer := next(scan(_FOOTER, body), None)):
        # If there is nothing but a footer, the body was never encoded.
        return decode_base64(body[: footer.start()]) or body
    return decode_base64(body)


def _decode_quoted_printable(body: bytes) -> Iterator[bytes]:
    """In pieces, each cut in front of an escape or far from any."""
    start = 0
    while start < len(body):
        escape = _ESCAPE.search(body, start + WINDOW, start + 2 * WINDOW)
        end = escape.start() if escape else start + 2 * WINDOW
        yield binascii.a2b_qp(_PADDED_SOFT_BREAK.sub(b"=", body[start:end]))
        start = end


def decode_base64(data: bytes) -> bytes:
    """Padding may be missing, or stand in the middle where encoded pieces were joined."""
    content = bytearray()
    for match in _UNPADDED.finditer(data.translate(None, _NOT_ALPHABET)):
        piece = match[0]
        if len(piece) % 4 == 1:  # cut off: six bits are no byte
            piece = piece[:-1]
        content += binascii.a2b_base64(piece + b"==")
    return bytes(content)
