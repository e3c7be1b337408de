"""Which bytes of a download a request asks for (RFC 9110 section 14)."""

import re

from fastapi import Request

from mailstore.api.head import is_head
from mailstore.service.content import WHOLE

_ONE_RANGE = re.compile(r"bytes=([0-9]{0,30})-([0-9]{0,30})", re.IGNORECASE)
NOTHING = slice(0, 0)


def part_wanted(request: Request, etag: str) -> slice:
    """A server may ignore a Range, and this one ignores several ranges and malformed ones."""
    if is_head(request):
        return NOTHING
    found = _ONE_RANGE.fullmatch(request.headers.get("range", ""))
    if not found or request.headers.get("if-range", etag) != etag:
        return WHOLE
    first, last = (int(digits) if digits else None for digits in found.groups())
    if last is None:
        return slice(first, None)
    if first is None:
        return slice(-last, None) if last else NOTHING
    return slice(first, last + 1) if first <= last else WHOLE
