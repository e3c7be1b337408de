"""Argon2id, kept off the event loop."""

import asyncio
import base64
import hashlib
import re
import secrets
import unicodedata
from concurrent.futures import ThreadPoolExecutor

from argon2 import PasswordHasher, low_level
from argon2.exceptions import VerifyMismatchError

from mailstore.accounts.hashes import foreign_hashes
from mailstore.accounts.hashes.foreign_hashes import ForeignHash
from mailstore.errors import InvalidRequest

MIN_PASSWORD = 8  # for a new one; a shorter one that is stored still signs in
MAX_PASSWORD = 1024

_hasher = PasswordHasher()  # the second choice of RFC 9106 section 4: 64 MiB, three passes
# Two at a time, so that a crowd signing in takes neither all memory nor the loop's own threads.
_threads = ThreadPoolExecutor(max_workers=2, thread_name_prefix="argon2")

# The salt of an upgraded hash is the 8 bytes of a mark and 16 random ones. Any other has only 16.
_UPGRADED = re.compile(r"\$argon2id\$.*\$([A-Za-z0-9+/]{32})\$[^$]+")


async def hash_password(password: str) -> str:
    if len(password) > MAX_PASSWORD or len(unicodedata.normalize("NFC", password)) < MIN_PASSWORD:
        raise InvalidRequest(
            f"A password must have between {MIN_PASSWORD} and {MAX_PASSWORD:,} characters."
        )
    return await rehash(password)


async def rehash(password: str, salt: bytes | None = None) -> str:
    """For a password that is in use already, and so may be of any length."""
    return await asyncio.wrap_future(_threads.submit(_hasher.hash, _encoded(password), salt=salt))


async def upgrade_hash(foreign_hash: str, password: str) -> str:
    """Our own hash of the password that has matched a foreign one. It has the same mark."""
    mark = bytes.fromhex(password_mark(foreign_hash))
    return await rehash(password, mark + secrets.token_bytes(16))


def password_mark(password_hash: str | None) -> str:
    """Changes with every new password, even an equal one, since each has its own salt.

    So the write that sets a password ends all sessions and what they made, also one that is just
    being made. An upgraded hash is no new password, and ends nothing.
    """
    if upgraded := _UPGRADED.fullmatch(password_hash or ""):
        return base64.b64decode(upgraded[1])[:8].hex()
    return hashlib.sha256((password_hash or "").encode()).hexdigest()[:16]


async def adopt_hash(text: str) -> str:
    """What to store for another server's hash. A password in plain text is never stored."""
    parsed = foreign_hashes.parse(text)
    return parsed.spelled if isinstance(parsed, ForeignHash) else await rehash(parsed.password)


async def verify_password(password_hash: str | None, password: str) -> bool:
    """Takes as long when there is no hash, so that time does not tell who has an account."""
    if len(password) > MAX_PASSWORD:
        return False
    return await asyncio.wrap_future(_threads.submit(_verify, password_hash, password))


async def stretch(secret: bytes, salt: bytes) -> bytes:
    """32 bytes, against which a guess at `secret` is as slow to test as a guess at a password."""
    costs = (_hasher.time_cost, _hasher.memory_cost, _hasher.parallelism)
    return await asyncio.wrap_future(
        _threads.submit(low_level.hash_secret_raw, secret, salt, *costs, 32, _hasher.type)
    )


def _verify(password_hash: str | None, password: str) -> bool:
    if password_hash and not foreign_hashes.is_foreign(password_hash):
        try:
            return _hasher.verify(password_hash, _encoded(password))
        except VerifyMismatchError:
            return False
    if password_hash and password and _matches_foreign(password_hash, password):
        return True
    _hasher.hash(_encoded(password))  # most foreign hashes take no time
    return False


def _matches_foreign(password_hash: str, password: str) -> bool:
    parsed = foreign_hashes.parse(password_hash)
    # The other server hashed the bytes as they were typed.
    spellings = {password.encode(errors="surrogatepass"), _encoded(password)}
    return isinstance(parsed, ForeignHash) and any(map(parsed.matches, spellings))


def _encoded(password: str) -> bytes:
    # Keyboards differ in whether they send é as one character or two (RFC 8265 section 4.2).
    return unicodedata.normalize("NFC", password).encode(errors="surrogatepass")
