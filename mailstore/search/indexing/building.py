"""Makes a run: from entries, or by merging other runs."""

import asyncio
from bisect import bisect_left
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from functools import partial
from itertools import chain

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from mailstore.mail.storage.worker import AccountStore
from mailstore.offloading import offload
from mailstore.search.storage import blocks, columns, postings, runs
from mailstore.search.storage.blocks import END, Block, BlockSpan
from mailstore.search.storage.columns import Column
from mailstore.search.storage.entries import IndexEntry
from mailstore.search.storage.postings import Postings
from mailstore.search.storage.runs import Run, RunGone

_WINDOW_BLOCKS = 48

Encoded = tuple[list[Block], dict[str, bytes]]  # the blocks of a run, and its columns by name
# Called like `offload`. The work can be pickled, so another process may do it.
Encoder = Callable[[str, int, Callable[[], Encoded]], Awaitable[Encoded]]


async def build(
    store: AccountStore,
    entries: Sequence[IndexEntry],
    first: int,
    end: int,
    encoder: Encoder = offload,
) -> Run:
    weight = sum(len(entry.tokens) for entry in entries)
    encoded, made = await encoder(store.account, weight, partial(_encode, entries, first, end))
    writer = runs.RunWriter(store)
    await writer.add_blocks(encoded)
    for name, data in made.items():
        await writer.add_column(name, data)
    run = await writer.finish(first=first, end=end, messages=len(entries), weight=weight)
    return replace(run, last_document=max((e.number for e in entries if e.has_document), default=0))


def _encode(entries: Sequence[IndexEntry], first: int, end: int) -> Encoded:
    inverted = postings.invert((entry.number - first, entry.tokens) for entry in entries)
    made = {name: Column.of(name, entries, first, end).encode() for name in columns.NAMES}
    return list(blocks.encode(inverted, END)), made


async def build_of_files(
    store: AccountStore, tokens: Mapping[int, bytes], first: int, end: int
) -> Run:
    """`tokens` are those of each message's files, by ascending number."""

    def encode() -> list[Block]:
        inverted = postings.invert((number - first, each) for number, each in tokens.items())
        return list(blocks.encode(inverted, END))

    writer, weight = runs.RunWriter(store), sum(map(len, tokens.values()))
    await writer.add_blocks(await offload(store.account, weight, encode))
    # Every number counts as a message, so that the sweep notices any that is destroyed.
    run = await writer.finish(first=first, end=end, messages=end - max(first, 1), weight=weight)
    return replace(run, of_files=True)


async def merge(store: AccountStore, sources: Sequence[Run], live: NDArray[np.bool_]) -> Run:
    """One run for neighbouring `sources`, without the slots that are not `live`."""

    def encode(parts: list[Postings], last_key: bytes) -> list[Block]:
        return list(blocks.encode(postings.combine(parts, live), last_key))

    def join(parts: list[bytes]) -> bytes:
        return Column.join([Column.decode(part) for part in parts]).keeping(live).encode()

    writer, weight = runs.RunWriter(store), sum(run.weight for run in sources)
    async for last_key, parts in windows(store, sources):
        encoded = await offload(store.account, weight, partial(encode, parts, last_key))
        await writer.add_blocks(encoded)
    if not sources[0].of_files:
        names = columns.NAMES
        read = await asyncio.gather(*(runs.read_columns(store, run, names) for run in sources))
        for name in names:
            stored = [each[name] for each in read]
            data = await offload(store.account, weight, partial(join, stored))
            await writer.add_column(name, data)
    merged = await writer.finish(
        first=sources[0].first,
        end=sources[-1].end,
        messages=int(live.sum()),
        weight=weight,
    )
    last_document = max(run.last_document for run in sources)
    return replace(merged, last_document=last_document, of_files=sources[0].of_files)


async def windows(
    store: AccountStore, sources: Sequence[Run]
) -> AsyncIterator[tuple[bytes, list[Postings]]]:
    """All postings, a range of words at a time, so that no run is ever in memory whole.

    Each range comes with its last word. Slots count from the first of the runs.
    """
    keys = await asyncio.gather(*(runs.read_keys(store, run) for run in sources))
    cuts = sorted(chain.from_iterable(keys))[_WINDOW_BLOCKS::_WINDOW_BLOCKS]
    start, weight = b"", sum(run.weight for run in sources)
    for last in dict.fromkeys([*cuts, END]):
        reads = (
            _window(store, run, own[bisect_left(own, start) : bisect_left(own, last) + 1])
            for run, own in zip(sources, keys, strict=True)
        )
        stored = await asyncio.gather(*reads)
        decode = partial(_decode, sources, stored, start, blocks.past(last))
        yield last, await offload(store.account, weight, decode)
        start = blocks.past(last)


async def _window(store: AccountStore, run: Run, keys: list[bytes]) -> list[tuple[bytes, bytes]]:
    found = await runs.read_blocks(store, run, keys[0], len(keys))
    positions = await runs.read_positions(store, run, keys)
    if [key for key, _ in found] != keys:
        raise RunGone(run)
    return [(block, data) for (_, block), data in zip(found, positions, strict=True)]


def _decode(
    sources: Sequence[Run], stored: list[list[tuple[bytes, bytes]]], start: bytes, end: bytes
) -> list[Postings]:
    return [
        BlockSpan.decode(block, start, end).postings(positions, run.first - sources[0].first)
        for run, pairs in zip(sources, stored, strict=True)
        for block, positions in pairs
    ]
