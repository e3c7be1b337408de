"""Tells a worker's clients when their account has changed.

Its own commits are told at once, and so are those that other workers announce through the shared
cache. Workers also announce theirs through the store, a few times a second, so without a cache the
delay is the same for any number of accounts. What nobody announced, such as an import by the
command, is found by polling the heads of watched accounts, within a budget of queries.
"""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import suppress
from dataclasses import dataclass, field

from mailstore.engines.announcements import Listener, Topic, announce
from mailstore.engines.port import Level
from mailstore.errors import MailstoreError
from mailstore.mail.model.values import AccountState, ChangeSet, Head
from mailstore.mail.storage import heads, levels
from mailstore.mail.storage.worker import AccountStore, Worker

POLLS_A_SECOND = 100
SHORTEST_ROUND = 0.5  # seconds
ANNOUNCING_SECONDS = 0.25
_COMMITS = Topic("commits", look_back=5)


@dataclass(eq=False)
class _Watch:
    state: AccountState | None = None
    wakers: set[asyncio.Event] = field(default_factory=set)


class Watcher:
    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._watches: dict[str, _Watch] = {}
        self._unannounced: dict[str, str] = {}  # the last commit of each account
        self._has_news = asyncio.Event()
        worker.listeners.append(self._committed)

    async def states(
        self, store: AccountStore, *, at_least_every: float
    ) -> AsyncGenerator[AccountState]:
        """The account's state, now and whenever it moves. A slow reader gets only the latest."""
        watch, waker = self._watches.setdefault(store.account, _Watch()), asyncio.Event()
        watch.wakers.add(waker)
        try:
            self._tell(store.account, (await heads.current(store)).state)
            while watch.state:
                waker.clear()
                yield watch.state
                with suppress(TimeoutError):
                    async with asyncio.timeout(at_least_every):
                        await waker.wait()
        finally:
            watch.wakers.remove(waker)
            if not watch.wakers:
                del self._watches[store.account]

    async def run(self) -> None:
        """Until it is cancelled."""
        async with asyncio.TaskGroup() as all_three:
            for work in (self._announce, self._listen, self._poll):
                all_three.create_task(work())

    def hear(self, announcement: str) -> None:
        with suppress(ValueError):
            account, epoch, seq = announcement.split()
            self._tell(account, AccountState(epoch, int(seq)))

    async def _announce(self) -> None:
        while await self._has_news.wait():
            await asyncio.sleep(ANNOUNCING_SECONDS)
            self._has_news.clear()
            news, self._unannounced = self._unannounced, {}
            await announce(self._worker.engine, _COMMITS, news.values())

    async def _listen(self) -> None:
        listener = Listener(self._worker.engine, _COMMITS)
        while True:
            await asyncio.sleep(ANNOUNCING_SECONDS)
            for announcement in await listener.news() if self._watches else ():
                self.hear(announcement)

    async def _poll(self) -> None:
        at_once = int(POLLS_A_SECOND * SHORTEST_ROUND)
        while True:
            accounts = list(self._watches)
            for start in range(0, len(accounts) or 1, at_once):
                looks = map(self._look, accounts[start : start + at_once])
                await asyncio.gather(asyncio.sleep(SHORTEST_ROUND), *looks)

    async def _look(self, account: str) -> None:
        with suppress(MailstoreError):
            # At a standby site, that is less than a quorum.
            level = self._worker.engine.replicas.resolve(Level.QUORUM, to_read=True)
            store = levels.to_read(self._worker, account, level)
            self._tell(account, (await heads.read_head(store)).head.state)

    def _committed(self, account: str, head: Head, change: ChangeSet) -> None:
        self._tell(account, head.state)
        self._unannounced[account] = announcement = f"{account} {head.epoch} {head.seq}"
        self._has_news.set()
        if shared := self._worker.cache.shared:
            shared.announce(announcement)

    def _tell(self, account: str, state: AccountState) -> None:
        watch = self._watches.get(account)
        if watch is None:
            return
        known = watch.state
        if known is None or known.epoch != state.epoch or known.seq < state.seq:
            watch.state = state
            for waker in watch.wakers:
                waker.set()
