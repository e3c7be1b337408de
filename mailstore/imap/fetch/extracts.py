"""From the section that a client names to the bytes that it means (RFC 9051 section 6.4.5.1)."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from mailstore.imap.fetch.request import Section
from mailstore.imap.fetch.structure import message_in
from mailstore.imap.syntax.status import No
from mailstore.mime import binary
from mailstore.mime.header_lines import select_fields
from mailstore.mime.line_ends import Window
from mailstore.mime.parts import Part


class Extract(NamedTuple):
    span: range
    make: Callable[[Window], bytes] | None = None  # unless the bytes of `span` are the answer


def extract_of(section: Section, root: Part, *, rev2: bool) -> Extract:
    """A part that the message does not have is empty."""
    part = _part_at(root, section.path, rev2)
    if part and section.path and section.text not in ("", "MIME"):
        part = message_in(part, rev2=rev2)
    if part is None:
        return Extract(range(0), partial(_size, _nothing) if section.is_size else None)
    if section.is_decoded:
        return _decoded(section, part)
    if section.text in ("", "TEXT"):
        return Extract(part.body)
    if section.fields:
        return Extract(part.header, partial(_fields, section, part.header))
    return Extract(part.header)


def _part_at(root: Part, path: tuple[int, ...], rev2: bool) -> Part | None:
    """What is no multipart has one part, which is its own body."""
    part = holder = root
    for number in path:
        choices = holder.children if holder.is_multipart else (holder,)
        if number > len(choices):
            return None
        part = choices[number - 1]
        holder = message_in(part, rev2=rev2) or part
    return part


def _decoded(section: Section, part: Part) -> Extract:
    if not binary.can_decode(part):
        raise No("That part has an encoding that is not known here.", "UNKNOWN-CTE")
    span, decode = (
        (part.body, binary.content) if section.path else (range(part.end), binary.whole_part)
    )
    make = partial(decode, part)
    return Extract(span, partial(_size, make) if section.is_size else make)


def _fields(section: Section, header: range, window: Window) -> bytes:
    wanted = section.text == "HEADER.FIELDS"
    return select_fields(window.crlf(header), section.fields, wanted=wanted)


def _size(make: Callable[[Window], bytes], window: Window) -> bytes:
    return b"%d" % len(make(window))


def _nothing(window: Window) -> bytes:
    return b""
