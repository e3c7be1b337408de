"""What Dovecot stores for CRAM-MD5: HMAC-MD5's two states once they have taken the key.

RFC 2195 section 2 calls them the contexts. No library shows the state of an unfinished MD5, so its
one step is written out here.
"""

import hashlib
import math
import struct

_BLOCK = 64
_MASK = 0xFFFFFFFF
_START = (0x67452301, 0xEFCDAB89, 0x98BADCFE, 0x10325476)
_SHIFTS = ((7, 12, 17, 22), (5, 9, 14, 20), (4, 11, 16, 23), (6, 10, 15, 21))
_SINES = [int(abs(math.sin(step + 1)) * 2**32) for step in range(64)]


def cram_md5_secret(password: bytes) -> bytes:
    key = hashlib.md5(password).digest() if len(password) > _BLOCK else password
    key = key.ljust(_BLOCK, b"\0")
    return b"".join(_state_after(bytes(byte ^ pad for byte in key)) for pad in (0x5C, 0x36))


def _state_after(block: bytes) -> bytes:
    """RFC 1321 section 3.4."""
    words = struct.unpack("<16I", block)
    a, b, c, d = _START
    for step in range(64):
        mixed, word = (
            ((b & c) | (~b & d), step),
            ((d & b) | (~d & c), 5 * step + 1),
            (b ^ c ^ d, 3 * step + 5),
            (c ^ (b | ~d), 7 * step),
        )[step // 16]
        total = (a + mixed + _SINES[step] + words[word % 16]) & _MASK
        shift = _SHIFTS[step // 16][step % 4]
        a, b, c, d = d, (b + (total << shift | total >> (32 - shift))) & _MASK, b, c
    return struct.pack("<4I", *((x + y) & _MASK for x, y in zip(_START, (a, b, c, d), strict=True)))
