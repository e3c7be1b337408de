"""The key under which a write happens only once, however often it is asked for."""

from dataclasses import dataclass, replace
from hashlib import blake2b
from typing import Any


@dataclass(frozen=True)
class IdempotencyKey:
    key: str  # starts with whose it is, such as "http:" or "lmtp:"
    request: bytes  # tells a repeat from another request under the same key
    result_type: Any = None  # whatever msgspec can decode; the operation says, with `giving`

    @property
    def row_key(self) -> tuple[bytes]:
        return (short_hash(self.key.encode()),)


def giving(result_type: Any, once: IdempotencyKey | None) -> IdempotencyKey | None:
    return once and replace(once, result_type=result_type)


def short_hash(data: bytes) -> bytes:
    return blake2b(data, digest_size=16).digest()
