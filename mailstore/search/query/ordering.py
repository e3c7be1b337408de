"""Matches as a listing, under the same keys as the views.

They are sorted by the index's columns, so the cost follows the number of matches and the total is
exact in every order. A key is made only when it is asked for.
"""

import asyncio
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from pyroaring import BitMap

from mailstore.mail.model.orders import Order, age_key, conversation_key, size_prefix
from mailstore.mail.model.values import MERGED
from mailstore.mail.storage import bitmaps
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.search.query.index import Index, to_array
from mailstore.search.query.matching import Matches
from mailstore.search.storage.columns import Column, ascending
from mailstore.search.storage.packing import Integers

_SAMPLES = 400
_NONE = np.iinfo(np.int64).min


@dataclass(frozen=True, slots=True)
class Hits:
    """A `Listing`."""

    snapshot: Snapshot
    order: Order
    rows: Integers  # at each position, the number of the message or thread
    shown: Integers  # and the message that matched: in a thread, the newest that did
    key_at: Callable[[int], bytes]

    @property
    def total(self) -> int:
        return len(self.rows)

    async def at(self, start: int, stop: int) -> list[bytes]:
        return list(map(self.key_at, range(start, stop)))

    async def rank(self, bound: bytes) -> int:
        return bisect_left(range(self.total), bound, key=self.key_at)

    async def beside(self, bound: bytes, count: int, *, below: bool) -> list[bytes]:
        rank = await self.rank(bound)
        if below:
            return (await self.at(max(rank - count, 0), rank))[::-1]
        return await self.at(rank, min(rank + count, self.total))

    async def find(self, number: int) -> bytes | None:
        if self.order is Order.CONVERSATION:
            thread = (await self.snapshot.threads([number])).get(number)
            number = thread.number if thread else number
        position = self.position_of(number)
        return None if position is None else self.key_at(position)

    async def samples(self) -> list[tuple[int, bytes]]:
        spread = np.linspace(0, self.total - 1, min(self.total, _SAMPLES)).round().astype(int)
        return [(position, self.key_at(position)) for position in spread.tolist()]

    def position_of(self, number: int) -> int | None:
        positions = np.flatnonzero(self.rows == number)
        return int(positions[0]) if len(positions) else None


async def in_order(snapshot: Snapshot, index: Index, matches: Matches, order: Order) -> Hits:
    if order is Order.CONVERSATION:
        return await _conversations(snapshot, index, matches)
    numbers = to_array(matches.numbers)
    names = ["received_at"] if order is Order.DATE else ["received_at", order.name.lower()]
    dates, *others = await asyncio.gather(*(index.column(name, numbers) for name in names))
    places = _newest_first(dates.values)
    for column in others:
        values = column.values[places]
        places = places[ascending(values if order.is_text else -values)]

    def key_at(position: int) -> bytes:
        place = places[position]
        lead = b"".join(_lead(column, place) for column in others)
        return lead + age_key(int(dates.values[place]), int(numbers[place]))

    rows = numbers[places]
    return Hits(snapshot, order, rows, rows, key_at)


async def _conversations(snapshot: Snapshot, index: Index, matches: Matches) -> Hits:
    """The threads with a match, each placed by its newest message in the collection searched."""
    sets = [each for each in matches.searched if each.intersect(matches.numbers)]
    numbers = to_array(BitMap().union(*sets))
    dates, stored, merged = await asyncio.gather(
        index.column("received_at", numbers),
        index.column("thread", numbers),
        bitmaps.load_set(snapshot, MERGED),
    )
    threads = await survivors(snapshot, stored.values, merged)
    size = int(threads.max(initial=0)) + 1
    # One integer orders messages by date and then by number, and gives back their place.
    bits = len(numbers).bit_length()
    ages = dates.values << bits | np.arange(len(numbers))

    def newest(among: BitMap) -> Integers:
        """The age of each thread's newest message among those."""
        places = slice(None) if len(among) == len(numbers) else place_of[to_array(among)]
        found = np.full(size, _NONE)
        np.maximum.at(found, threads[places], ages[places])
        return found

    place_of = np.empty(int(numbers.max(initial=0)) + 1, np.int64)
    place_of[numbers] = np.arange(len(numbers))
    speaking = best = np.full(size, _NONE)
    for each in sets:
        # Mail in spam or trash speaks for a thread only if the match is there too, and vice versa.
        matched = newest(each & matches.numbers)
        best = np.maximum(best, matched)
        speaking = np.maximum(speaking, np.where(matched == _NONE, _NONE, newest(each)))
    places = np.sort(speaking.compress(speaking != _NONE))[::-1] & (1 << bits) - 1

    def key_at(position: int) -> bytes:
        place = places[position]
        return conversation_key(int(dates.values[place]), int(numbers[place]), int(threads[place]))

    rows = threads[places]
    return Hits(snapshot, Order.CONVERSATION, rows, numbers[best[rows] & (1 << bits) - 1], key_at)


async def survivors(snapshot: Snapshot, threads: Integers, merged: BitMap) -> Integers:
    """Runs never change, so they may name a thread that has been merged since they were made."""
    if not merged:
        return threads
    is_named = np.zeros(max(int(threads.max(initial=0)), merged.max()) + 1, bool)
    is_named[threads] = True
    candidates = to_array(merged)
    if not (stale := candidates[is_named[candidates]].tolist()):
        return threads
    now = np.arange(threads.max() + 1)
    for old, survivor in (await snapshot.threads(stale)).items():
        now[old] = survivor.number
    return now[threads]


def _lead(column: Column, place: int) -> bytes:
    value = column.at(place)
    return value + b"\x00" if isinstance(value, bytes) else size_prefix(value)


def _newest_first(dates: Integers) -> Integers:
    """Indexes into the dates of ascending numbers. Of equal dates, the higher number is newer."""
    return ascending(dates)[::-1]
