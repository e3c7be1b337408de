"""The steps that bring one account's index up to date. Any worker may take them at any time."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np
from pyroaring import BitMap

from mailstore.engines.port import Level
from mailstore.mail.model.values import ALL, DELETED, HIDDEN
from mailstore.mail.storage import bitmaps, heads, ledger
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.mail.storage.worker import AccountStore
from mailstore.offloading import offload
from mailstore.schema.tables.search import SEARCH_RUNS, SEARCH_TAIL
from mailstore.search.indexing import building
from mailstore.search.indexing.turns import Turns
from mailstore.search.storage import entries, file_texts, manifest, runs, tail
from mailstore.search.storage.columns import Column
from mailstore.search.storage.entries import IndexEntry
from mailstore.search.storage.manifest import Manifest
from mailstore.search.storage.runs import Run, RunGone

DEAD_SHARE = 0.25
DEAD_SECONDS = 30 * 86_400


@dataclass(frozen=True, kw_only=True)
class Sizes:
    """Sizes that tests make tiny."""

    # Runs end on multiples of the first. Those within a multiple of any are merged once it is full.
    steps: tuple[int, ...] = (64, 512, 4_096, 32_768)
    # Bytes of tokens: in the tail, which every query reads; in a run that is built in memory; and
    # in one that is merged.
    tail_weight: int = 512 << 10
    built_weight: int = 16 << 20
    merged_weight: int = 256 << 20

    @property
    def largest_built(self) -> int:
        return self.steps[-2]


@dataclass(frozen=True)
class Upkeep:
    store: AccountStore
    sizes: Sizes
    retire: Callable[[AccountStore, list[Run]], Awaitable[None]] = runs.erase
    turns: Turns = field(default_factory=Turns)  # a worker shares them among its accounts
    encoder: building.Encoder = offload

    async def catch_up(self, known: Mapping[int, IndexEntry]) -> bool:
        """Indexes all mail, and says whether any has files that are yet to be read.

        What is `known` need not be read from the store.
        """
        end = (await heads.current(self.store)).next_message
        current = await self.cover(end - end % self.sizes.steps[0], known)
        newest = await self._fill_tail(range(current.covered, end), known)
        if newest is None:
            current = await self.cover(end, known)
        return current.has_unread_files(newest or ())

    async def cover(self, end: int, known: Mapping[int, IndexEntry]) -> Manifest:
        """Builds runs for the numbers below `end`, and merges what is due."""
        while True:
            current = await manifest.load(self.store)
            if due := self._due_to_merge(current):
                await self.merge(due, current)
            elif current.covered < end:
                await self._extend(current, end, known)
            else:
                return current

    async def drop_dead(self) -> None:
        """Rewrites the runs that hold much destroyed mail, or have held any for long."""
        current, now = await manifest.load(self.store), int(time.time())
        live = await self._live() if current.every_run else BitMap()
        newly_dead = set()
        for run in current.every_run:
            dead = run.messages - live.range_cardinality(run.first, run.end)
            if dead <= 0:
                continue
            if dead >= DEAD_SHARE * run.messages or now - (run.dead_since or now) >= DEAD_SECONDS:
                await self.merge([run], current)
            elif run.dead_since is None:
                newly_dead.add(run.id)
        if newly_dead:
            await manifest.note_dead(self.store, newly_dead, now)
        await file_texts.prune(self.store, live)

    async def erase(self, numbers: BitMap) -> None:
        """Leaves no trace of these destroyed messages.

        A run that is rewritten loses all of its destroyed mail, so expiry rewrites it seldom.
        """
        covered = (await manifest.load(self.store)).covered
        newest = list(numbers - BitMap(range(covered)))
        await tail.delete(self.store, await tail.load(self.store, newest))
        cleared = set[str]()
        while True:  # until what is listed, by whichever worker, has been seen to be clear
            current = await manifest.load(self.store)
            spanning = [r for r in current.every_run if numbers.range_cardinality(r.first, r.end)]
            if not (doubtful := [run for run in spanning if run.id not in cleared]):
                break
            live = await self._live()
            for run in doubtful:
                if await self._may_hold(run, numbers, live):
                    await self.merge([run], current)
                else:
                    cleared.add(run.id)
        await file_texts.prune(self.store, await self._live())
        await self.sweep()

    async def erase_all_dead(self) -> None:
        """Of any message that is gone, such as a draft's earlier versions, which nothing notes."""
        doubtful = BitMap(range(1, (await heads.current(self.store)).next_message))
        current, live = await manifest.load(self.store), await self._live()
        for run in current.every_run:
            if run.messages <= live.range_cardinality(run.first, run.end) and not run.of_files:
                doubtful.remove_range(run.first, run.end)
        doubtful -= live
        await self.erase(doubtful - BitMap(await entries.existing(self.store, doubtful)))

    async def _may_hold(self, run: Run, numbers: BitMap, live: BitMap) -> bool:
        span = BitMap(range(run.first, run.end))
        if run.of_files:  # which has no columns to tell by
            held = span & live
            return run.messages > len(held) + len(await entries.existing(self.store, span - held))
        try:
            sizes = Column.decode(await runs.read_column(self.store, run, "size")).values
        except RunGone:
            return True
        return bool(sizes[[number - run.first for number in numbers & span]].any())

    async def sweep(self, age: float = runs.ORPHAN_SECONDS) -> None:
        """Deletes what workers that died, or lost a race, have left behind."""
        store, before = self.store, time.time() - age
        old = [id async for id, noted in ledger.entries(store, SEARCH_RUNS) if noted <= before]
        current = await manifest.load(store, Level.SERIAL)
        for orphan in set(old) - {run.id for run in current.every_run}:
            await ledger.erase(store, SEARCH_RUNS, orphan)
        if await store.engine.slice(
            SEARCH_TAIL, store.account, end=current.covered, limit=1, level=store.level
        ):
            await tail.delete_below(store, current.covered)

    async def next_due(self) -> float:
        """When time alone will give `drop_dead` or `sweep` something to do."""
        listed = {run.id: run for run in (await manifest.load(self.store)).every_run}
        due = [run.dead_since + DEAD_SECONDS for run in listed.values() if run.dead_since]
        async for id, noted in ledger.entries(self.store, SEARCH_RUNS):
            if id not in listed:
                due.append(noted + runs.ORPHAN_SECONDS)
        return min(due, default=math.inf)

    async def _fill_tail(
        self, numbers: range, known: Mapping[int, IndexEntry]
    ) -> list[IndexEntry] | None:
        """Their entries, or None if they weigh too much for the tail, and so need a run."""
        stored, alive = await asyncio.gather(
            tail.load(self.store, numbers), entries.existing(self.store, numbers)
        )
        await tail.delete(self.store, stored.keys() - alive)
        newest, weight = [], 0
        async for entry in tail.complete(self.store, sorted(alive), {**known, **stored}):
            weight += len(entry.tokens)
            if weight > self.sizes.tail_weight:
                return None
            newest.append(entry)
        await tail.store(self.store, [entry for entry in newest if entry.number not in stored])
        return newest

    async def _extend(self, current: Manifest, end: int, known: Mapping[int, IndexEntry]) -> None:
        store, first = self.store, current.covered
        # A run that began inside a step and ran past its end could never be merged within it.
        for step in self.sizes.steps[1:-1]:
            if first % step or step == self.sizes.largest_built:
                end = min(end, first - first % step + step)
        async with self.turns.take(store.account):
            unknown = [number for number in range(first, end) if number not in known]
            stored = await tail.load(store, unknown[: self.sizes.steps[0]])
            gone = stored.keys() - await entries.existing(store, stored)
            numbers = [number for number in range(first, end) if number not in gone]
            taken, weight = [], 0
            async for entry in tail.complete(store, numbers, {**known, **stored}):
                if weight >= self.sizes.built_weight:
                    end = entry.number
                    break
                taken.append(entry)
                weight += len(entry.tokens)
            run = await building.build(store, taken, first, end, self.encoder)
        left_over = await manifest.publish(store, run, current)
        if run not in left_over:
            await tail.delete_below(store, end)
        await self.retire(store, left_over)

    def _due_to_merge(self, current: Manifest) -> list[Run] | None:
        for step in reversed(self.sizes.steps):
            full = current.covered - current.covered % step
            within = [r for r in current.runs if r.first // step == (r.end - 1) // step]
            for index, found in groupby(within, key=lambda run: run.first // step):
                group = list(found)
                light = sum(run.weight for run in group) <= self.sizes.merged_weight
                if len(group) > 1 and index * step < full and light:
                    return group
        return None

    async def merge(self, sources: Sequence[Run], current: Manifest) -> None:
        store, first, end = self.store, sources[0].first, sources[-1].end
        async with self.turns.take(store.account):
            # A message that is being moved can be in no set for a moment. Only its header can tell.
            doubtful = BitMap(range(first, end)) - await self._live()
            dead = set(doubtful) - await entries.existing(store, doubtful)
            live = np.ones(end - first, bool)
            live[[number - first for number in dead]] = False
            try:
                run = await building.merge(store, sources, live)
            except RunGone as gone:
                left_over = await manifest.forget(store, gone.run)
            else:
                left_over = await manifest.publish(store, run, current)
        await self.retire(store, left_over)

    async def _live(self) -> BitMap:
        snapshot = Snapshot(self.store, await heads.current(self.store))
        loads = (bitmaps.load_set(snapshot, n) for n in (ALL, DELETED, *HIDDEN))
        return BitMap.union(*await asyncio.gather(*loads))
