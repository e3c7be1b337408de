"""Postings cut into blocks, and read back.

A block is keyed by its last word, so the first block at or after a word is the only one that can
hold it. Its positions are stored apart under the same key, and only phrases read them.
"""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import zstandard
from msgspec import msgpack
from numpy.typing import NDArray

from mailstore.search.storage.packing import Integers, Planes, integers, pack, unpack
from mailstore.search.storage.postings import Postings, edges, from_steps, spans, to_steps
from mailstore.search.text.tokens import MARK, Field, Infix, word_of

# After every word, since it is not UTF-8. It keys the last block of a run, so that a look-up that
# finds no block at all knows that the run has been deleted.
END = b"\xff"

_BLOCK_BYTES = 8_000
_BYTES_PER_TERM = 6
_POSITIONS_PER_BYTE = 4  # so a block has about 32 kB of positions at most


class Block(NamedTuple):
    key: bytes
    terms: bytes  # with a space between them
    data: bytes
    positions: bytes


@dataclass(frozen=True, slots=True)
class Dictionary:
    """The terms of each of a run's blocks, by its key, for look-ups that no order helps."""

    terms: dict[bytes, bytes]
    memory: int

    @classmethod
    def decode(cls, data: bytes) -> "Dictionary":
        packed = zstandard.decompress(data)
        terms = msgpack.decode(packed, type=dict[bytes, bytes])
        return cls(terms, len(packed) + 150 * len(terms))

    @staticmethod
    def encode(terms: dict[bytes, bytes]) -> bytes:
        return zstandard.compress(msgpack.encode(terms), 1)

    def find(self, infix: Infix) -> dict[bytes, list[bytes]]:
        """Its terms, by the keys of their blocks."""
        found: dict[bytes, list[bytes]] = {}
        for key, terms in self.terms.items():
            end = 0
            while (at := terms.find(infix.letters, end)) >= 0:
                end = terms.find(b" ", at) % (len(terms) + 1)  # the last has no space after it
                if infix.is_in(term := terms[terms.rfind(b" ", 0, at) + 1 : end]):
                    found.setdefault(key, []).append(term)
        return found


def terms_of(block: bytes) -> bytes:
    return unpack(block)[0].tobytes()


def encode(postings: Postings, last_key: bytes) -> Iterator[Block]:
    """One block or more, of which the last has `last_key`."""
    terms = postings.terms
    slot_steps = to_steps(postings.slots, postings.counts)
    posting_at = edges(postings.counts)
    position_at = edges(postings.repeats)[posting_at]
    weights = np.maximum(
        postings.counts + _BYTES_PER_TERM, np.diff(position_at) // _POSITIONS_PER_BYTE
    )
    weight_at = edges(weights)
    start = 0
    while True:
        fitting = int(np.searchsorted(weight_at, weight_at[start] + _BLOCK_BYTES, "right")) - 1
        end = min(max(fitting, start + 1), len(terms))
        while end < len(terms) and word_of(terms[end]) == word_of(terms[end - 1]):
            end += 1
        inside = slice(posting_at[start], posting_at[end])
        text = b" ".join(terms[start:end])
        yield Block(
            last_key if end == len(terms) else word_of(terms[end - 1]),
            text,
            pack(text, postings.counts[start:end], slot_steps[inside]),
            pack(postings.repeats[inside], postings.steps[position_at[start] : position_at[end]]),
        )
        if end == len(terms):
            return
        start = end


def past(word: bytes, prefix: bool = False) -> bytes:
    """A bound after all the terms of a word, or of every word that starts with it."""
    return word + (END if prefix else b"\x02")


@dataclass(frozen=True, slots=True)
class BlockSpan:
    """Some neighbouring terms of one block."""

    terms: list[bytes]
    counts: Integers
    slots: Integers
    skipped: int  # the block's postings before these

    @classmethod
    def decode(cls, block: bytes, start: bytes, end: bytes) -> "BlockSpan":
        """The terms in [start, end)."""
        text, count_planes, slot_planes = unpack(block)
        terms = text.tobytes().split()
        low, high = bisect_left(terms, start), bisect_left(terms, end)
        counts = integers(count_planes, 0, high)
        skipped, counts = int(counts[:low].sum()), counts[low:]
        steps = integers(slot_planes, skipped, skipped + int(counts.sum()))
        return cls(terms[low:high], counts, from_steps(steps, counts), skipped)

    def postings(self, positions: bytes, shift: int) -> Postings:
        """All that is known of these terms, with `shift` added to the slots."""
        repeats, steps = self._positions(positions)
        return Postings(self.terms, self.counts, self.slots + shift, repeats, integers(steps))

    def in_field(self, field: Field | None) -> NDArray[np.bool_]:
        """For each posting, whether it is in `field`."""
        if field is None:
            return np.ones(len(self.slots), bool)
        suffix = MARK + field.value
        return np.repeat(np.array([t.endswith(suffix) for t in self.terms], bool), self.counts)

    def places(self, positions: bytes, chosen: Integers, offset: int) -> Integers:
        """Where a phrase would start, given the `chosen` postings of its word at `offset`.

        A place is a slot and a position in one integer, which `slots_of` takes apart.
        """
        repeats, steps = self._positions(positions)
        if len(chosen) < len(repeats):
            starts, repeats = edges(repeats)[chosen], repeats[chosen]
            steps = steps.take(spans(starts, repeats), axis=1)
        places = integers(steps)
        if len(places):
            # As `from_steps`, in place: each posting's first step also leaps from the last place
            # of the one before to its own slot.
            firsts, bases = edges(repeats)[:-1], (self.slots[chosen] << 32) - offset
            bases[1:] -= (bases + np.add.reduceat(places, firsts))[:-1]
            places[firsts] += bases
            np.cumsum(places, out=places)
        return places

    def _positions(self, positions: bytes) -> tuple[Integers, Planes]:
        repeat_planes, step_planes = unpack(positions)
        repeats = integers(repeat_planes, 0, self.skipped + len(self.slots))
        start, repeats = int(repeats[: self.skipped].sum()), repeats[self.skipped :]
        return repeats, step_planes[:, start : start + int(repeats.sum())]


def slots_of(places: Integers) -> Integers:
    return places >> 32
