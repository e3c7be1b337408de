"""What an S/MIME part holds (RFC 8551, RFC 5652). Signatures are not verified.

Only the way down to the content is walked, by offset. Senders cut the content into pieces of a
kilobyte, and ASN.1 libraries join those in quadratic time.
"""

import zlib
from typing import NamedTuple

_SIGNED = bytes.fromhex("2a864886f70d010702")
_COMPRESSED = bytes.fromhex("2a864886f70d0109100109")
_ENVELOPED = (bytes.fromhex("2a864886f70d010703"), bytes.fromhex("2a864886f70d0109100117"))
_CONSTRUCTED, _OCTET_STRING, _OBJECT_ID, _EXPLICIT = 0x20, 0x04, 0x06, 0xA0
_MAX_FIELD_ELEMENTS = 100
_MAX_EXPANSION = 10  # a message is given memory by its size
_SMALLEST_PIECE = 32  # bytes, on average


class _Element(NamedTuple):
    """Of BER (X.690 section 8.1)."""

    tag: int
    start: int  # of its contents
    end: int | None  # None if an end-of-contents element closes it


def is_encrypted(data: bytes) -> bool:
    try:
        return _content_type(data, 0)[0] in _ENVELOPED
    except ValueError:
        return False


def content_of(data: bytes, *, at_most: int) -> bytes | None:
    """What was signed or compressed. None if there is no such thing, as among mere certificates."""
    try:
        kind, position = _content_type(data, 0)
        if kind not in (_SIGNED, _COMPRESSED):
            return None
        position = _element(data, _element(data, position).start).start
        position = _after(data, _after(data, position))  # the version and the algorithms
        wrapper = _element(data, _content_type(data, position)[1])
        if wrapper.tag != _EXPLICIT:
            return None
        content = _octets(data, wrapper.start)
        if kind == _SIGNED:
            return content
        stream = zlib.decompressobj()
        content = stream.decompress(content, min(_MAX_EXPANSION * len(data), at_most))
        return content if stream.eof else None
    except (ValueError, zlib.error):
        return None


def _element(data: bytes, position: int) -> _Element:
    tag, length = data[position : position + 2]
    start = position + 2
    if length == 0x80:
        return _Element(tag, start, None)
    if length > 0x80:
        start += length - 0x80
        length = int.from_bytes(data[position + 2 : start])
    return _Element(tag, start, start + length)


def _content_type(data: bytes, position: int) -> tuple[bytes, int]:
    """The identifier that a sequence begins with, and where its next element is."""
    tag, start, end = _element(data, _element(data, position).start)
    if tag != _OBJECT_ID or end is None:
        raise ValueError("No content type")
    return data[start:end], end


def _after(data: bytes, position: int) -> int:
    unclosed = 0
    for _ in range(_MAX_FIELD_ELEMENTS):
        tag, start, end = _element(data, position)
        unclosed += (end is None) - (tag == 0)
        position = start if end is None else end
        if not unclosed:
            return position
    raise ValueError("A field without end")


def _octets(data: bytes, position: int) -> bytes:
    whole = _element(data, position)
    if not whole.tag & _CONSTRUCTED:
        return data[whole.start : whole.end]
    content, position = bytearray(), whole.start
    for _ in range(len(data) // _SMALLEST_PIECE):
        if position >= min(whole.end or len(data), len(data) - 1):
            return bytes(content)
        tag, start, end = _element(data, position)
        if tag != _OCTET_STRING or end is None:
            return bytes(content)
        content += data[start:end]
        position = end
    raise ValueError("Too many pieces")
