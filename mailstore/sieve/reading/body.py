"""The parts of a body, and what `:content` and `:text` search in each (RFC 5173 section 5)."""

import re
from collections.abc import Iterator
from functools import cached_property

from mailstore.mime.charsets import decode
from mailstore.mime.html_text import text_from_html
from mailstore.mime.parts import Part, read_parts
from mailstore.mime.transfer_encodings import decode_body

_HTML = (b"text/html", b"application/xhtml+xml")
_ENCODINGS = (b"7bit", b"8bit", b"binary", b"base64", b"quoted-printable")
_THIRD_LEVEL = re.compile(rb"^content-type:[ \t]*+[\w.+-]++/[\w.+-]++/", re.I | re.M)


class BodyPart:
    def __init__(self, source: bytes, part: Part) -> None:
        self._source, self._part = source, part
        self._type = part.content.type
        self._full_type = b"%b/%b" % (part.content.type, part.content.subtype)
        # What cannot be understood is opaque data (RFC 2045 section 6.4).
        if not part.children and (
            part.content.encoding not in _ENCODINGS
            or _THIRD_LEVEL.search(source, part.start, part.body_start)
        ):
            self._type, self._full_type = b"application", b"application/octet-stream"

    def is_of(self, wanted: bytes) -> bool:
        return wanted in (b"", self._type, self._full_type)

    @cached_property
    def content(self) -> tuple[bytes, ...]:
        source, part = self._source, self._part
        if part.is_multipart:
            return self._prologue(), self._epilogue()
        if part.children:
            held = part.children[0]
            header = source[held.start : held.body_start]
            return (header[:-2] if header.endswith(b"\r\n\r\n") else header,)
        data = decode_body(source[part.body_start : part.end], part.content.encoding.decode("l1"))
        if self._type == b"text" or self._full_type in _HTML:
            charset = dict(part.content.parameters).get(b"charset", b"").decode("latin-1")
            data = decode(data, charset).encode(errors="replace")
        return (data,)

    @cached_property
    def text(self) -> tuple[bytes, ...]:
        if self._full_type in _HTML:
            return (text_from_html(self.content[0].decode()).encode(errors="replace"),)
        return self.content if self._type == b"text" else ()

    def _prologue(self) -> bytes:
        start = self._part.body_start
        end = self._source.rfind(b"\r\n--", start, self._part.children[0].start)
        return self._source[start : max(start, end)]

    def _epilogue(self) -> bytes:
        rest = self._source[self._part.children[-1].end : self._part.end]
        return rest.removeprefix(b"\r\n").partition(b"\r\n")[2]


def body_parts(source: bytes) -> list[BodyPart]:
    """Of a message with CRLF, depth first."""
    return [BodyPart(source, part) for part in _walk(read_parts(source))]


def _walk(part: Part) -> Iterator[Part]:
    yield part
    for child in part.children:
        yield from _walk(child)
