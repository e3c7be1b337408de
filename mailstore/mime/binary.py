"""Parts without their transfer encoding (RFC 3516). Their character sets stay as they are."""

import base64
import re
from collections.abc import Callable, Iterator

from mailstore.mime.line_ends import Window, to_crlf
from mailstore.mime.parts import Part, read_parts
from mailstore.mime.scanning import WINDOW
from mailstore.mime.transfer_encodings import decode_body

_ENCODED = (b"base64", b"quoted-printable")
_KNOWN = (b"7bit", b"8bit", b"binary", *_ENCODED)
_ENCODING_FIELD = re.compile(
    rb"^content-transfer-encoding[ \t]*+:.*+(?>\n[ \t].*+)*+\n?", re.IGNORECASE | re.MULTILINE
)


def can_decode(part: Part) -> bool:
    return part.is_multipart or part.content.encoding in _KNOWN


def content(part: Part, window: Window) -> bytes:
    """Its body. In one that holds other parts, each of those is decoded."""
    if _is_encoded(part):
        text = window.crlf(part.body)
        if part.content.encoding == b"quoted-printable":
            text = b"".join(_without_padding(text))
        return decode_body(text, part.content.encoding.decode())
    if _is_binary(part):
        return window.stored(part.body)
    return _with_children(part, window, whole_part)


def whole_part(part: Part, window: Window) -> bytes:
    """Its `content`, under a header that says so."""
    header = window.crlf(part.header)
    return (_relabelled(header, b"binary") if _is_encoded(part) else header) + content(part, window)


def as_text(raw: bytes) -> bytes:
    """The message with its binary parts in base64, if serving them as lines would damage them."""
    text = to_crlf(raw)
    root, window = read_parts(text), Window(raw, len(text))
    encoded = _with_base64(root, window)
    return raw if encoded == text else encoded


def _with_base64(part: Part, window: Window) -> bytes:
    header = window.crlf(part.header)
    if _is_binary(part):
        data = window.stored(part.body)
        if b"\0" in data or len(data) != len(part.body):
            return _relabelled(header, b"base64") + to_crlf(base64.encodebytes(data))
    return header + _with_children(part, window, _with_base64)


def _is_binary(part: Part) -> bool:
    return part.content.encoding == b"binary" and not part.children


def _is_encoded(part: Part) -> bool:
    """A multipart cannot be, whatever it says (RFC 2045 section 6.4)."""
    return part.content.encoding in _ENCODED and not part.is_multipart


def _with_children(part: Part, window: Window, made: Callable[[Part, Window], bytes]) -> bytes:
    pieces, at = [], part.body_start
    for child in part.children:
        pieces += [window.crlf(range(at, child.start)), made(child, window)]
        at = child.end
    return b"".join([*pieces, window.crlf(range(at, part.end))])


def _without_padding(text: bytes) -> Iterator[bytes]:
    """White space at the end of a line was added on the way (RFC 2045 section 6.7)."""
    start = 0
    while start < len(text):
        end = text.find(b"\n", start + WINDOW) + 1 or len(text)
        yield b"\r\n".join([line.rstrip(b" \t") for line in text[start:end].split(b"\r\n")])
        start = end


def _relabelled(header: bytes, encoding: bytes) -> bytes:
    return _ENCODING_FIELD.sub(b"Content-Transfer-Encoding: %b\r\n" % encoding, header, count=1)
