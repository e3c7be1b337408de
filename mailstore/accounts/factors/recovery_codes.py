"""Codes on paper, for when the other factors are lost. Each works once.

A code has 80 random bits. Nobody can guess that much, so a fast hash is enough.
"""

import hashlib
import secrets

from msgspec import msgpack

from mailstore.accounts.factors.store import Factor
from mailstore.accounts.model import new_id

COUNT = 10

_ALPHABET = "0123456789abcdefghjkmnpqrstvwxyz"  # Crockford's, which has no letters that look alike
_MISREAD = str.maketrans("oil", "011")


def new() -> tuple[list[str], Factor]:
    """The codes, which are never seen again, and the one factor that stands for them all."""
    codes = ["-".join(_group() for _ in range(4)) for _ in range(COUNT)]
    hashes = [_hash(code.replace("-", "")) for code in codes]
    return codes, Factor("recovery_code", new_id(), "", msgpack.encode(hashes))


def spend(code: str, data: bytes) -> bytes | None:
    """The data after the code has been used, or None if it is wrong or was used before."""
    hashes, given = _hashes(data), _hash(code.translate(_MISREAD))
    return msgpack.encode([each for each in hashes if each != given]) if given in hashes else None


def left_in(data: bytes) -> int:
    return len(_hashes(data))


def _group() -> str:
    return "".join(secrets.choice(_ALPHABET) for _ in range(4))


def _hash(code: str) -> bytes:
    return hashlib.sha256(code.encode()).digest()


def _hashes(data: bytes) -> list[bytes]:
    return msgpack.decode(data, type=list[bytes])
