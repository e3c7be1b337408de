"""Passwords that a worker has lately found right. Mail apps sign in all day, with the same one.

This must be no way around the limits on failures. So a password is known only for the network that
gave it, and one wrong try from there forgets it: every later try is counted and hashed again.

Wrong ones are remembered too. A phone goes on trying an old password, and must not lock its owner
out of the other devices at home.
"""

import asyncio
import hmac
import secrets
from weakref import WeakValueDictionary

from cachetools import TTLCache

from mailstore.accounts.credentials import Password
from mailstore.accounts.model import Account
from mailstore.accounts.sign_in import guessing
from mailstore.accounts.sign_in.grants import Grants
from mailstore.engines.port import Engine

_KEPT = 3600  # seconds since it was last used

_Key = tuple[str, str]  # an address and a network


class KnownPasswords:
    def __init__(self, engine: Engine, grants: Grants) -> None:
        self._engine, self._grants = engine, grants
        self._pepper = secrets.token_bytes(32)
        self._known: TTLCache[_Key, tuple[bytes, Password]] = TTLCache(50_000, _KEPT)
        self._wrong: TTLCache[tuple[_Key, bytes], bool] = TTLCache(50_000, _KEPT)
        self._turns = WeakValueDictionary[_Key, asyncio.Lock]()

    async def check(self, address: str, password: str, *, client: str) -> Account | None:
        """As `guessing.check_password` with `alone`, for an address in its canonical form."""
        key = (address, guessing.network_of(client))
        proof = hmac.digest(self._pepper, password.encode(errors="surrogatepass"), "sha256")
        # An app opens several connections at once, and only the first should pay for a hash.
        async with self._turns.setdefault(key, asyncio.Lock()):
            if account := await self._recall(key, proof):
                return account
            self._known.pop(key, None)
            account = await guessing.check_password(
                self._engine,
                address,
                password,
                client=client,
                is_repeat=(key, proof) in self._wrong,
                alone=True,
            )
            if account is None:
                self._wrong[key, proof] = True
            elif account.password_hash:
                self._known[key] = (proof, Password(account.id, account.password_hash))
                await guessing.note_familiar(self._engine, account, client)
            return account

    async def _recall(self, key: _Key, proof: bytes) -> Account | None:
        known = self._known.get(key)
        if known is None or not hmac.compare_digest(known[0], proof):
            return None
        self._known[key] = known
        account = await self._grants.account_of(known[1])
        return account if account and key[0] in account.addresses else None
