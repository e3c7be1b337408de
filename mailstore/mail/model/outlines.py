"""A message's *outline*: what IMAP can say of it without reading its body.

It is made from the raw bytes alone. Its offsets and sizes are those of the message with CRLF.
"""

import re
from collections.abc import Iterable
from itertools import accumulate, pairwise

from msgspec import Struct, msgpack

from mailstore.mail.model import chunks
from mailstore.mime.line_ends import crlf_size, to_crlf
from mailstore.mime.parts import Part, read_parts

# Raise it with any change to what `outline_of` gives. Stored outlines are then made again.
VERSION = 1

_MAX_HEADER_BYTES = 64 << 10
# What servers add on the way is most of a header, and no app asks for it to show a list.
_TRACE = (
    rb"(?:(?:x-)?received|(?:x-google-)?dkim-signature|domainkey-signature|x-ymail-?osg"
    rb"|(?:arc|x-gm|x-ms-exchange|x-microsoft-antispam|x-forefront)-[\w-]*+)"
)
_TRACE_NAME = re.compile(_TRACE)
_TRACE_FIELD = re.compile(rb"\n%b:.*+(?>\n[ \t].*+)*+(?=\n)" % _TRACE, re.IGNORECASE)


class Outline(Struct, frozen=True, array_like=True, gc=False):
    root: Part
    header: bytes | None  # without its trace fields; None if it is very long
    chunk_ends: tuple[int, ...]


def keeps_fields(names: Iterable[bytes]) -> bool:
    """Whether an outline's `header` has all the fields with these lower-case names."""
    return not any(map(_TRACE_NAME.fullmatch, names))


def outline_of(raw: bytes) -> Outline:
    text = to_crlf(raw)
    root, header = read_parts(text), None
    if root.body_start <= _MAX_HEADER_BYTES:
        header = _TRACE_FIELD.sub(b"", b"\n" + text[: root.body_start])[1:]
    cuts = pairwise(chunks.starts(len(raw)))
    ends = accumulate(crlf_size(raw, start, end) for start, end in cuts)
    return Outline(root, header, (*ends, len(text)))


def encode(outline: Outline) -> bytes:
    return chunks.frame_of(msgpack.encode(outline))


def decode(encoded: bytes) -> Outline:
    return _unpack(chunks.decompress([encoded]))


def decoded_size(encoded: bytes) -> int:
    return chunks.rough_size([encoded])


_unpack = msgpack.Decoder(Outline).decode
