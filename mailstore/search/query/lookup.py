"""Finds a word, a prefix or a phrase in one run."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from mailstore.mail.storage.worker import AccountStore
from mailstore.offloading import offload
from mailstore.search.storage import blocks, runs
from mailstore.search.storage.blocks import BlockSpan
from mailstore.search.storage.packing import Integers
from mailstore.search.storage.runs import Run
from mailstore.search.text.syntax import Phrase, Word

MAX_EXPANSION = 20_000  # terms of one prefix in one run

_PREFIX_BLOCKS = 2, 8  # in the first read, and in each further one

Mask = NDArray[np.bool_]


@dataclass(frozen=True, slots=True)
class Expansion:
    """The terms of a word, or of a prefix, by the keys of their blocks."""

    stretches: dict[bytes, BlockSpan]
    cut_short: bool

    @property
    def postings(self) -> int:
        return sum(len(stretch.slots) for stretch in self.stretches.values())


async def find(store: AccountStore, run: Run, phrase: Phrase) -> tuple[Integers, bool]:
    """The numbers of the messages that have it, and whether a prefix was cut short."""
    if not run.messages:
        return np.empty(0, np.int64), False
    expansions = await asyncio.gather(*(_expand(store, run, word) for word in phrase.words))
    found = np.ones(run.end - run.first, bool)
    for expansion in expansions:
        having = np.zeros_like(found)
        for stretch in expansion.stretches.values():
            having[stretch.slots[stretch.in_field(phrase.field)]] = True
        found &= having
    if len(expansions) > 1 and found.any():
        positions = await asyncio.gather(*(_positions(store, run, each) for each in expansions))
        size = sum(len(data) for each in positions for data in each)
        size += 8 * sum(each.postings for each in expansions)
        narrow = partial(_in_a_row, phrase, expansions, positions, found)
        found = await offload(store.account, size, narrow)
    return np.flatnonzero(found) + run.first, any(each.cut_short for each in expansions)


async def _expand(store: AccountStore, run: Run, word: Word) -> Expansion:
    cache, cache_key = store.worker.cache, ("word", run.id, word.text, word.prefix)
    expansion: Expansion | None = cache.get(cache_key)
    if expansion is None:
        expansion = await _read(store, run, word)
        terms = sum(len(stretch.terms) for stretch in expansion.stretches.values())
        cache.put(cache_key, expansion, 1_000 + 60 * terms + 8 * expansion.postings)
    return expansion


async def _read(store: AccountStore, run: Run, word: Word) -> Expansion:
    end = blocks.past(word.text, word.prefix)
    start, limit = word.text, _PREFIX_BLOCKS[0] if word.prefix else 1
    stretches: dict[bytes, BlockSpan] = {}
    terms = 0
    while True:
        for key, block in await runs.read_blocks(store, run, start, limit):
            stretch = BlockSpan.decode(block, word.text, end)
            if stretch.terms and terms >= MAX_EXPANSION:
                return Expansion(stretches, cut_short=True)
            if stretch.terms or (stretches and key < end):
                stretches[key] = stretch
            terms += len(stretch.terms)
            if key >= end or not word.prefix:
                return Expansion(stretches, cut_short=False)
        start, limit = blocks.past(key), _PREFIX_BLOCKS[1]


async def _positions(store: AccountStore, run: Run, expansion: Expansion) -> list[bytes]:
    keys = list(expansion.stretches)
    cache, cache_key = store.worker.cache, ("positions", run.id, keys[0], keys[-1])
    positions: list[bytes] | None = cache.get(cache_key)
    if positions is None:
        positions = await runs.read_positions(store, run, keys)
        cache.put(cache_key, positions, 500 + sum(map(len, positions)))
    return positions


def _in_a_row(
    phrase: Phrase, expansions: Sequence[Expansion], positions: Sequence[list[bytes]], found: Mask
) -> Mask:
    """Narrows `found` word by word, the rarest first, to the places where all agree."""
    starts: Integers | None = None
    for index in sorted(range(len(expansions)), key=lambda index: expansions[index].postings):
        parts: list[Integers] = [np.empty(0, np.int64)]
        for stretch, data in zip(
            expansions[index].stretches.values(), positions[index], strict=True
        ):
            in_field = stretch.in_field(phrase.field)
            chosen = np.flatnonzero(found[stretch.slots] & in_field)
            if 2 * len(chosen) > len(in_field):  # picking them out would cost more than the rest
                chosen = np.flatnonzero(in_field)
            parts.append(stretch.places(data, chosen, phrase.words[index].offset))
        if starts is None:
            starts = np.concatenate(parts)
        else:
            # Each part is in order, or nearly, and a stable sort merges such in linear time.
            both = np.concatenate([starts, *parts])
            both.sort(kind="stable")
            starts = both[np.flatnonzero(both[1:] == both[:-1])]
            found = np.zeros_like(found)
            found[blocks.slots_of(starts)] = True
    return found
