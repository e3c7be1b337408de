"""A cursor is a gap between two keys, and a direction. It names no row, so any row may leave."""

import base64
from hashlib import blake2b
from typing import NamedTuple

from mailstore.errors import InvalidRequest

_CHECK_BYTES = 6


class Cursor(NamedTuple):
    bound: bytes
    below: bool  # whether it leads to the keys below the bound, or to those from it up


def encode(cursor: Cursor, scope: str) -> str:
    """`scope` describes the list. The check is against mistakes: a cursor grants nothing."""
    data = bytes([cursor.below]) + cursor.bound
    return base64.urlsafe_b64encode(_check(data, scope) + data).rstrip(b"=").decode()


def decode(text: str, scope: str) -> Cursor:
    try:
        data = base64.urlsafe_b64decode(text + "==")[_CHECK_BYTES:]
    except ValueError:
        data = b""
    if len(data) < 2 or encode(cursor := Cursor(data[1:], bool(data[0])), scope) != text:
        raise InvalidRequest(
            "That cursor is not from a page with this `in`, `q`, `sort` and `order`."
        )
    return cursor


def _check(data: bytes, scope: str) -> bytes:
    return blake2b(scope.encode(errors="replace") + data, digest_size=_CHECK_BYTES).digest()
