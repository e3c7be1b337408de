"""Argon2id, kept off the event loop."""

import asyncio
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


async def hash_password(password: str) -> str:
    if len(password) > MAX_PASSWORD or len(unicodedata.normalize("NFC", password)) < MIN_PASSWORD:
        raise InvalidRequest(
            f"A password must have between {MIN_PASSWORD} and {MAX_PASSWORD:,} characters."
        )
    return await rehash(password)


async def rehash(password: str) -> str:
    """For a password that is in use already, and so may be of any length."""
    return await asyncio.wrap_future(_threads.submit(_hasher.hash, _encoded(password)))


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
