"""Tells a worker's open connections when their credential, or a share that they use, has ended.

Whatever ends either one announces its account, and only those accounts are looked up. In case an
announcement was lost, the others are looked up in turn, a few at a time.
"""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice

from mailstore.accounts import shares
from mailstore.accounts.credentials import REVOCATIONS, Credential, has_expired
from mailstore.accounts.shares import Delegation
from mailstore.accounts.sign_in.grants import Grants
from mailstore.engines.announcements import Listener
from mailstore.engines.port import Engine, Level
from mailstore.errors import StoreError

ROUND_SECONDS = 1.0
RECHECK_SECONDS = 60.0  # at the soonest
_RECHECKS_A_ROUND = 10
_AT_ONCE = 50

Revocable = Credential | Delegation


@dataclass(eq=False)
class _Held:
    level: Level
    checked_at: float = field(default_factory=time.monotonic)
    holders: int = 0
    ended: asyncio.Event = field(default_factory=asyncio.Event)


class Revocations:
    def __init__(self, engine: Engine, grants: Grants) -> None:
        self._engine, self._grants = engine, grants
        self._listener = Listener(engine, REVOCATIONS)
        self._held: dict[Revocable, _Held] = {}
        self._doubted: set[Revocable] = set()
        self._announced: dict[str, float] = {}  # accounts, and when each was heard of

    @contextmanager
    def watching(self, credential: Revocable, level: Level) -> Iterator[asyncio.Event]:
        """Gives an event that is set once the credential has ended."""
        held = self._held.get(credential)
        if held is None or held.ended.is_set():  # a suspension may have been lifted
            held = self._held[credential] = _Held(level)
            if credential.account_id in self._announced:  # perhaps while it was signing in
                self._doubted.add(credential)
        held.holders += 1
        try:
            yield held.ended
        finally:
            held.holders -= 1
            if not held.holders and self._held.get(credential) is held:
                del self._held[credential]

    async def run(self) -> None:
        """Until it is cancelled."""
        while True:
            await asyncio.sleep(ROUND_SECONDS)
            if self._held:
                self._doubt(set(await self._listener.news()))
                doubted, self._doubted = list(self._doubted), set()
                for start in range(0, len(doubted), _AT_ONCE):
                    await asyncio.gather(*map(self._check, doubted[start : start + _AT_ONCE]))

    def _doubt(self, announced: set[str]) -> None:
        now = time.monotonic()
        recent = {id: at for id, at in self._announced.items() if now - at < REVOCATIONS.look_back}
        self._announced = recent | dict.fromkeys(announced, now)
        for credential in self._held:
            is_over = not isinstance(credential, Delegation) and has_expired(credential)
            if is_over or credential.account_id in announced:
                self._doubted.add(credential)
        for credential, held in islice(self._held.items(), _RECHECKS_A_ROUND):  # longest unchecked
            if now - held.checked_at >= RECHECK_SECONDS:
                self._doubted.add(credential)

    async def _check(self, credential: Revocable) -> None:
        if (held := self._held.pop(credential, None)) is None:
            return
        self._held[credential], held.checked_at = held, time.monotonic()
        try:
            if not await self._holds(credential, held.level):
                held.ended.set()
        except StoreError:
            self._doubted.add(credential)

    async def _holds(self, credential: Revocable, level: Level) -> bool:
        if isinstance(credential, Delegation):
            return await shares.mailbox_of(self._engine, credential, level) is not None
        return await self._grants.account_of(credential, level, afresh=True) is not None
