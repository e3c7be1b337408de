"""A server's indexing, in the background: no commit waits for it, and none depends on it."""

import asyncio
import logging
import time
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

from mailstore.errors import NotFound, StoreError
from mailstore.mail.model.values import ChangeSet, Head
from mailstore.mail.storage.worker import AccountStore, Worker
from mailstore.offloading import in_background
from mailstore.search.documents.readers import Readers
from mailstore.search.indexing import read_ahead
from mailstore.search.indexing.files import FileUpkeep
from mailstore.search.indexing.turns import Turns
from mailstore.search.indexing.upkeep import Sizes, Upkeep
from mailstore.search.storage import runs
from mailstore.search.storage.runs import Run

log = logging.getLogger(__name__)

_READERS = 2  # accounts whose files are read at once, each by a child process
_REST_SECONDS = 30  # of an account whose files could not be read at all


class Indexer:
    """`hear` belongs in the worker's listeners, and `periodic_job` in the hourly sweep."""

    def __init__(
        self,
        worker: Worker,
        sizes: Sizes | None = None,
        *,
        delay: float = 0.5,  # so that one pass serves a burst of mail
        grace: float = 30,  # for queries that are still reading a replaced run
        patience: float = 25,  # of a query that finds much mail not yet indexed
    ) -> None:
        self.sizes = sizes or Sizes()
        self.patience = patience
        self._worker = worker
        self.delay = delay
        self.grace = grace
        self.readers = Readers(_READERS)
        self._turns = Turns()
        self._reading: dict[str, asyncio.Task[None]] = {}
        self._to_read: set[str] = set()
        self._closing = asyncio.Event()
        self._waiting: dict[str, asyncio.Task[None]] = {}
        self._running: dict[str, asyncio.Task[None]] = {}
        self._erasing: set[asyncio.Task[bool]] = set()

    def hear(self, account: str, head: Head, change: ChangeSet) -> None:
        if (change.messages.created or change.messages.destroyed) and not self._closing.is_set():
            self.wake(account)

    def wake(self, account: str) -> asyncio.Task[None]:
        """A pass over the account that has not yet begun, and so will see all that it has now."""
        if account not in self._waiting:
            self._waiting[account] = asyncio.create_task(self._pass(account))
        return self._waiting[account]

    def read_files(self, account: str) -> asyncio.Task[None]:
        """Indexes the text of the account's attachments. No pass and no query waits for this."""
        self._to_read.add(account)
        if account not in self._reading:
            self._reading[account] = asyncio.create_task(self._read_files(account))
        return self._reading[account]

    async def hurry(self, account: str) -> None:
        """Waits for a pass, within `patience`. Meanwhile it goes before other accounts' passes."""
        with self._turns.awaiting(account):
            await asyncio.wait([self.wake(account)], timeout=self.patience)

    async def periodic_job(self, account: str) -> float:
        """Indexes whatever mail was missed, and deletes what the index should no longer hold.

        Returns when there will be more to delete, if the account does not change.
        """
        upkeep = self._upkeep(account)
        with in_background():
            has_unread_files = await self._catch_up(account)
            await upkeep.drop_dead()
            await upkeep.sweep()
        return time.time() if has_unread_files else await upkeep.next_due()

    async def retire(self, store: AccountStore, replaced: list[Run]) -> None:
        async def erase() -> None:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._closing.wait(), self.grace)
            await runs.erase(store, replaced)

        if replaced:
            task = asyncio.create_task(_logged(erase()))
            self._erasing.add(task)
            task.add_done_callback(self._erasing.discard)

    async def close(self) -> None:
        """Gives up on indexing, which any worker will take up again."""
        self._closing.set()
        passes = [*self._waiting.values(), *self._running.values(), *self._reading.values()]
        for task in passes:
            task.cancel()
        await asyncio.gather(*passes, return_exceptions=True)
        await asyncio.gather(*self._erasing, self.readers.aclose(), read_ahead.close(self._worker))

    async def _pass(self, account: str) -> None:
        await asyncio.sleep(self.delay)
        if earlier := self._running.get(account):
            await asyncio.wait([earlier])
        self._running[account] = self._waiting.pop(account)
        try:
            with in_background(unless=lambda: self._turns.is_awaited(account)):
                await _logged(self._catch_up(account))
        finally:
            del self._running[account]

    async def _catch_up(self, account: str) -> bool:
        has_unread_files = await self._upkeep(account).catch_up({})
        if has_unread_files:
            self.read_files(account)
        return has_unread_files

    async def _read_files(self, account: str) -> None:
        """A short turn at a time. Readers are lent fairly, so accounts alternate."""
        upkeep = self._upkeep(account)

        async def take_turns() -> None:
            while account in self._to_read and not self._closing.is_set():
                self._to_read.remove(account)
                async with self.readers.lend(account) as reader:
                    if await FileUpkeep(upkeep, reader).advance():
                        self._to_read.add(account)

        try:
            with in_background():
                if not await _logged(take_turns()):
                    await asyncio.sleep(_REST_SECONDS)  # or each search would try again
        finally:
            self._to_read.discard(account)
            del self._reading[account]

    def _upkeep(self, account: str) -> Upkeep:
        return Upkeep(AccountStore(self._worker, account), self.sizes, self.retire, self._turns)


async def _logged(work: Coroutine[Any, Any, object]) -> bool:
    """Whether it succeeded."""
    try:
        await work
        return True
    except NotFound:
        pass  # the account was removed
    except StoreError as error:
        log.warning("Indexing was cut short: %s", error)
    except Exception:
        log.exception("Indexing failed")
    return False
