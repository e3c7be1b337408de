"""The comparators of RFC 4790 section 9, and the relations of RFC 5231.

A comparator maps a value to bytes that are equal, and ordered, as it wants the values to be.
"""

import operator
import re
from collections.abc import Callable

Fold = Callable[[bytes], bytes]

CASEMAP, OCTET, NUMERIC = b"i;ascii-casemap", b"i;octet", b"i;ascii-numeric"

_NUMBER = re.compile(rb"(?=\d)0*+(\d*+)")


def _magnitude(value: bytes) -> bytes:
    """What begins with no digit is larger than any number."""
    number = _NUMBER.match(value)
    return len(number[1]).to_bytes(8) + number[1] if number else b"\xff"


COMPARATORS: dict[bytes, Fold] = {CASEMAP: bytes.upper, OCTET: bytes, NUMERIC: _magnitude}

RELATIONS: dict[bytes, Callable[[bytes, bytes], bool]] = {
    b"gt": operator.gt,
    b"ge": operator.ge,
    b"lt": operator.lt,
    b"le": operator.le,
    b"eq": operator.eq,
    b"ne": operator.ne,
}
