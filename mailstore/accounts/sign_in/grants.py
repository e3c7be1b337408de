"""Verified credentials in a worker's memory, so that most requests ask the store nothing."""

import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar, cast

from cachetools import LRUCache

from mailstore.accounts import directory, factor_policy, tokens, vouching
from mailstore.accounts.credentials import (
    AppPassword,
    Bearer,
    Credential,
    Password,
    Vouched,
    has_expired,
)
from mailstore.accounts.model import Account
from mailstore.accounts.sign_in import app_passwords, history
from mailstore.accounts.tokens import Grant
from mailstore.engines.fallback import falling_back
from mailstore.engines.port import Engine, Level

# How long a revocation, suspension or removal made elsewhere can go unnoticed.
TRUST_SECONDS = 3.0

T = TypeVar("T", Grant, Account)


class Grants:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._trusted: LRUCache[str | Credential, tuple[Grant | Account, float]] = LRUCache(10_000)
        self._changes = 0

    async def verify(
        self, secret: str, lowest: Level = Level.QUORUM, *, afresh: bool = False
    ) -> Grant | None:
        def look_up() -> Awaitable[Grant | None]:
            return tokens.verify(falling_back(self._engine, lowest), secret)

        grant = await self._recall(secret, look_up, afresh)
        return None if grant is None or grant.token.expired else grant

    async def account_of(
        self, credential: Credential, lowest: Level = Level.QUORUM, *, afresh: bool = False
    ) -> Account | None:
        """None once the credential has ended, and while the account is suspended."""
        if isinstance(credential, Bearer):
            grant = await self.verify(credential.secret, lowest, afresh=afresh)
            account = grant.account if grant else None
        else:
            account = await self._recall(
                credential, lambda: self._owner(credential, lowest), afresh
            )
        return None if account is None or account.suspended else account

    @contextmanager
    def changing(self, account_id: str) -> Iterator[None]:
        """Makes a change to an account, or to its tokens, take hold at once on this worker.

        A change that fails may have been made all the same.
        """
        try:
            yield
        finally:
            self._changes += 1
            for key, (found, _) in list(self._trusted.items()):
                if (found.account if isinstance(found, Grant) else found).id == account_id:
                    del self._trusted[key]

    async def _owner(
        self, credential: Password | AppPassword | Vouched, lowest: Level
    ) -> Account | None:
        engine = falling_back(self._engine, lowest)
        if (account := await directory.get(engine, credential.account_id)) is None:
            return None
        if isinstance(credential, AppPassword):
            return account if await app_passwords.find(engine, account, credential.id) else None
        if credential.sign_in and await history.has_ended(engine, account.id, credential.sign_in):
            return None
        if isinstance(credential, Vouched):
            is_trusted = await vouching.mark_for(engine, account) == credential.provider_mark
            return account if is_trusted and not has_expired(credential) else None
        is_present = account.password_hash == credential.hash
        return (
            account
            if is_present and await factor_policy.password_suffices(engine, account)
            else None
        )

    async def _recall(
        self, key: str | Credential, look_up: Callable[[], Awaitable[T | None]], afresh: bool
    ) -> T | None:
        now = time.monotonic()
        if entry := self._trusted.get(key):
            if now < entry[1] and not afresh:
                return cast(T, entry[0])
            del self._trusted[key]
        changes = self._changes
        found = await look_up()
        # A read that a change overtook may have seen the credential as it was before.
        if found and changes == self._changes:
            self._trusted[key] = (found, now + TRUST_SECONDS)
        return found
