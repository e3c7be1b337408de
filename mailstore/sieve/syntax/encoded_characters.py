"""`${hex:..}` and `${unicode:..}` (RFC 5228 section 2.4.2.4). A malformed one is plain text."""

import re

from mailstore.sieve.errors import Fault, quoted

_ENCODED = re.compile(rb"\$\{(hex|unicode):([0-9a-f \t\r\n]++)\}", re.IGNORECASE)


def decode_characters(text: bytes) -> bytes:
    return _ENCODED.sub(_decoded, text)


def _decoded(found: re.Match[bytes]) -> bytes:
    numbers = found[2].split()
    if not numbers:
        return found[0]
    if found[1].lower() == b"unicode":
        return b"".join(map(_character, numbers))
    if any(len(number) > 2 for number in numbers):
        return found[0]
    return bytes(int(number, 16) for number in numbers)


def _character(number: bytes) -> bytes:
    try:
        return chr(int(number, 16)).encode()
    except (ValueError, OverflowError):
        raise Fault(f"Unicode has no character {quoted(number)}") from None
