"""What one process holds for all of its accounts, and the handle on one of them."""

import asyncio
import copy
import logging
from collections.abc import Callable, Coroutine, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from mailstore.cache import Cache
from mailstore.cache.read_only import ReadOnly
from mailstore.engines.partial import whole_rows
from mailstore.engines.port import Engine, Level
from mailstore.errors import StoreError
from mailstore.mail.model.destroyed import DEFAULT_DAYS
from mailstore.mail.model.recounts import caught_up
from mailstore.mail.model.rulers import Ruler
from mailstore.mail.model.threads import MAX_MEMBERS
from mailstore.mail.model.values import FORMAT, ChangeSet, Head
from mailstore.mail.storage.budget import Budget

log = logging.getLogger(__name__)

_HEAD_BYTES = 600
_RULER_BYTES = 96 << 20  # at 100,000 messages a ruler takes about 12 kB


@dataclass(frozen=True, kw_only=True)
class Tuning:
    """Sizes that tests make tiny."""

    segment_size: int = 512
    strip_size: int = 64  # segments in one row of a ruler
    thread_size: int = MAX_MEMBERS
    max_writes: int = 10_000
    patience: float = 0.6  # seconds to wait for another worker before taking it for dead
    linger: float = 0.02  # seconds, at most, that a commit waits for more writers
    trust: float = 0.1  # seconds after a look at the head in which a lone writer needs no other


class Remembered(NamedTuple):
    """An applied head, and rulers that were right at its `rulers_seq`."""

    head: Head
    rulers: Mapping[int, Ruler]
    wary_looks: int = 0  # while there are any left, reads do not count on this head


class Finishing(NamedTuple):
    """A commit whose batch and mark this worker is sending."""

    head: Head
    batch_ended: asyncio.Event  # well or not
    task: asyncio.Task[None]


@dataclass(eq=False)
class Worker:
    engine: Engine
    cache: Cache = field(default_factory=Cache)
    budget: Budget = field(default_factory=Budget, kw_only=True)
    tuning: Tuning = field(default_factory=Tuning)
    # For requests that choose no level.
    read_level: Level = Level.QUORUM
    write_level: Level = Level.QUORUM
    undelete_days: float = DEFAULT_DAYS  # for which destroyed mail is kept
    # Told of each commit that this worker makes, once it is durable.
    listeners: list[Callable[[str, Head, ChangeSet], None]] = field(default_factory=list)
    # Told the account and the id of each task in the `tasks` of such a commit's plan.
    task_starters: list[Callable[[str, str], None]] = field(default_factory=list)

    finishing: dict[str, Finishing] = field(default_factory=dict, init=False)  # by account
    # Apart from the cache, so that a flood of pages cannot push out the rulers that make them.
    _memory: Cache = field(default_factory=lambda: Cache(_RULER_BYTES), init=False)
    _background: set[asyncio.Task[None]] = field(default_factory=set, init=False)

    @cached_property
    def forgetful(self) -> "Worker":
        """This worker, for reads below a quorum: it sees whole rows, and adds to no cache."""
        view = copy.copy(self)
        view.engine = whole_rows(self.engine)
        view.cache, view._memory = ReadOnly(self.cache), ReadOnly(self._memory)
        return view

    def recall(self, account: str) -> Remembered | None:
        remembered: Remembered | None = self._memory.get(account)
        return remembered

    def remember(
        self, account: str, head: Head, rulers: Mapping[int, Ruler], wary_looks: int | None = None
    ) -> None:
        known = self.recall(account)
        if known and known.head.epoch == head.epoch and known.head.seq > head.seq:
            return
        if wary_looks is None:
            wary_looks = known.wary_looks if known else 0
        size = _HEAD_BYTES + len(head.recounts) + sum([ruler.memory for ruler in rulers.values()])
        self._memory.put(account, Remembered(head, rulers, wary_looks), size)

    def rulers_at(self, account: str, head: Head) -> Mapping[int, Ruler]:
        known = self.recall(account)
        return caught_up(known.rulers, known.head, head) if known else {}

    def spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """Runs work that outlives its request. `close` waits for it."""
        task = asyncio.create_task(work)
        self._background.add(task)
        task.add_done_callback(self._reap)
        return task

    async def settle(self) -> None:
        while self._background:
            await asyncio.wait(self._background)

    async def close(self) -> None:
        await self.settle()
        await self.engine.close()

    def _reap(self, task: asyncio.Task[None]) -> None:
        self._background.discard(task)
        error = None if task.cancelled() else task.exception()
        if isinstance(error, StoreError):
            log.warning("Background work was cut short: %s", error)
        elif error:
            log.error("Background work failed", exc_info=error)


@dataclass(frozen=True, slots=True)
class AccountStore:
    worker: Worker
    account: str
    level: Level = Level.QUORUM
    quota: int | None = None
    may_be_stale: bool = False  # `level` is below a quorum, so this is only for reading
    defers_at: Level | None = None  # the level at which a write may wait for a quorum
    format: int = FORMAT  # in which its rows must be

    @property
    def engine(self) -> Engine:
        return self.worker.engine
