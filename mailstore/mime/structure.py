"""The tree of a message's parts (RFC 2046 section 5.1).

Parts are found by offset, and nothing is decoded here. The limits are checked while the tree is
walked, so a hostile message is given up on before it has cost much.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from mailstore.mime.fields import parameters, read_fields
from mailstore.mime.transfer_encodings import decode_body

MAX_PARTS = 1000
MAX_LEVELS = 50
MAX_PART_HEADER_BYTES = 4 * 1024 * 1024  # of all parts together
# Lines that only begin like a boundary count too: every level above them looks at them again.
_MAX_BOUNDARY_LINES = 2 * MAX_PARTS * MAX_LEVELS

_MEDIA_TYPE = re.compile(r'"?([\w.+-]{1,127}/[\w.+-]{1,127})', re.ASCII)
_FIRST_PART = re.compile(rb"\s*+(?:(?!--)(?=.*MIME).*+\s++)?--([ !#-\[\]-~]++)\r?\nContent-", re.I)
_AFTER_BOUNDARY = re.compile(rb"(--)?[ \t\r]*+(?:\n|\Z)")


class TooComplex(Exception):
    """The message has more parts, levels or headers of parts than are read."""


@dataclass(slots=True)
class Usage:
    """How much of each limit a message has used, with all the messages inside it."""

    parts: int = 0
    header_bytes: int = 0
    boundary_lines: int = 0
    html_read: int = 0
    unflowed: int = 0
    opened: int = 0
    converted: int = 0


@dataclass(slots=True)
class Part:
    fields: dict[str, str]  # undecoded, by lower-case name; the first of a name wins
    media_type: str
    parameters: dict[str, str]  # of Content-Type
    body: memoryview
    children: list["Part"] = field(default_factory=list)

    def content(self) -> bytes:
        return decode_body(bytes(self.body), self.fields.get("content-transfer-encoding", ""))


def read_tree(raw: bytes, fields: dict[str, str], body_start: int, usage: Usage) -> Part:
    """The root part of the message whose header has been read as `fields`."""
    walk = _Walk(raw, usage)
    root = walk.part(fields, body_start, len(raw), level=0, default_type="text/plain")
    if root.children or not (boundary := _undeclared_boundary(raw, fields, body_start)):
        return root
    kind = "alternative" if "alternative" in fields.get("content-type", "").lower() else "mixed"
    declared = fields | {"content-type": f'multipart/{kind}; boundary="{boundary}"'}
    return walk.part(declared, body_start, len(raw), level=0, default_type="text/plain")


def _undeclared_boundary(raw: bytes, fields: dict[str, str], start: int) -> str | None:
    """That of a body which begins with a part, though its Content-Type was lost or is wrong."""
    content_type = fields.get("content-type", "multipart/").lower()
    if not content_type.startswith("multipart/") or "content-disposition" in fields:
        return None
    first = _FIRST_PART.match(raw, start, start + 1000)
    return first[1].decode().rstrip() if first and "name" not in content_type else None


def by_name(fields: list[tuple[str, str]]) -> dict[str, str]:
    return {name.lower(): value for name, value in reversed(fields)}


class _Walk:
    def __init__(self, raw: bytes, usage: Usage) -> None:
        self.raw = raw
        self.usage = usage

    def part(
        self, fields: dict[str, str], start: int, end: int, *, level: int, default_type: str
    ) -> Part:
        content_type = fields.get("content-type", "")
        named = _MEDIA_TYPE.match(content_type)
        media_type = named[1].lower() if named else default_type
        part = Part(fields, media_type, parameters(content_type), memoryview(self.raw)[start:end])
        if not media_type.startswith("multipart/"):
            return part
        child_type = "message/rfc822" if media_type == "multipart/digest" else "text/plain"
        boundary = part.parameters.get("boundary", "").rstrip(" ").encode("latin-1")
        for child_start, child_end in self.spans(boundary, start, end):
            self.usage.parts += 1
            if self.usage.parts > MAX_PARTS or level >= MAX_LEVELS:
                raise TooComplex
            found, body_start = read_fields(self.raw, child_start, child_end)
            self.usage.header_bytes += body_start - child_start
            if self.usage.header_bytes > MAX_PART_HEADER_BYTES:
                raise TooComplex
            child = self.part(
                by_name(found), body_start, child_end, level=level + 1, default_type=child_type
            )
            part.children.append(child)
        if not part.children:  # its boundary never occurs, but its text can still be read
            part.media_type = "text/plain"
        return part

    def spans(self, boundary: bytes, start: int, end: int) -> Iterator[tuple[int, int]]:
        """Where each part begins and ends. The line break before a boundary is the boundary's."""
        raw, delimiter = self.raw, b"\n--" + boundary
        opened = None
        position = max(start - 1, 0)
        while boundary and (found := raw.find(delimiter, position, end)) >= 0:
            self.usage.boundary_lines += 1
            if self.usage.boundary_lines > _MAX_BOUNDARY_LINES:
                raise TooComplex
            position = found + len(delimiter)
            rest = _AFTER_BOUNDARY.match(raw, position, end)
            if rest is None:
                continue
            if opened is not None:
                yield opened, max(opened, found - (raw[found - 1] == ord("\r")))
            if rest[1]:
                return
            opened = rest.end()
        if opened is not None:  # the closing boundary is missing
            yield opened, end
