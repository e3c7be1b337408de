"""Choosing among the fields of a header, and leaving each exactly as it was written."""

import re
from collections.abc import Container

# A long field is matched in pieces, between which other threads get their turn.
_FIELD = re.compile(rb"(?:([^:\s][^:\n]*+):)?.*+\n?(?:[ \t].*+\n?){0,1000}")


def select_fields(header: bytes, names: Container[bytes], *, wanted: bool = True) -> bytes:
    """The fields that have one of these lower-case names, or that have none of them.

    The empty line that ends the header is kept too, if there is one (RFC 9051 section 6.4.5.1).
    """
    chosen, keeps = bytearray(), not wanted
    for field in _FIELD.finditer(header):
        lines, name = field.group(0, 1)
        if name:
            keeps = (name.rstrip().lower() in names) is wanted
        elif not lines.startswith((b" ", b"\t")):
            keeps = lines == b"\r\n" or not wanted
        if keeps:
            chosen += lines
    return bytes(chosen)
