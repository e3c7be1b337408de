"""Which messages have each term, and where: flat arrays, so that numpy does the work.

A message is known by its slot, which is its number less the first number of its run.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, compress, count

import numpy as np
from numpy.typing import NDArray

from mailstore.search.storage.packing import Integers
from mailstore.search.storage.vocabulary import Vocabulary
from mailstore.search.text.tokens import GAP

_STRETCH_BYTES = 1 << 20  # of tokens that are read at once, so that the arrays stay in the cache


@dataclass(frozen=True, slots=True)
class Postings:
    terms: list[bytes]  # sorted
    counts: Integers  # for each term, how many postings it has
    slots: Integers  # for each posting, its message; rising within a term
    repeats: Integers  # for each posting, how many positions it has
    steps: Integers  # for each position, how far it is from the one before in its posting


def invert(messages: Iterable[tuple[int, bytes]]) -> Postings:
    """The postings of (slot, tokens) pairs, which come in order of slot."""
    vocabulary = Vocabulary()
    gap = vocabulary.ids[GAP]
    stretches = [_Stretch.read(vocabulary, each) for each in _stretches(messages)]
    terms = sorted(vocabulary.ids.keys() - {GAP})
    ranks = np.empty(len(vocabulary.ids), np.int64)
    ranks[[vocabulary.ids[term] for term in terms]] = np.arange(len(terms)) << 40
    ranks[gap] = -1 << 40

    # One sort does it all: 23 bits of term, 16 of slot and 24 of position.
    keys, at = np.empty(sum(len(stretch.ids) for stretch in stretches), np.int64), 0
    for stretch in stretches:
        keys[at : (at := at + len(stretch.ids))] = ranks.take(stretch.ids) | stretch.places()
    keys.sort()
    keys = keys[np.searchsorted(keys, 0) :]
    positions = keys.astype(np.int32) & 0xFFFFFF
    keys >>= 24
    is_first = np.ones(len(keys) + 1, bool)
    is_first[1:-1] = keys[1:] != keys[:-1]
    firsts = np.flatnonzero(is_first)
    heads = keys.take(firsts[:-1])
    counts = np.diff(np.searchsorted(heads, np.arange(len(terms) + 1) << 16))
    heads &= 0xFFFF
    positions[1:] -= positions[:-1] * ~is_first[1:-1]  # as `to_steps`, in place
    return Postings(terms, counts, heads, np.diff(firsts), positions)


@dataclass(frozen=True, slots=True)
class _Stretch:
    """The terms of some neighbouring messages."""

    ids: Integers  # of each occurrence
    slots: Integers  # of each message
    lengths: Integers  # of each message, in terms

    @classmethod
    def read(cls, vocabulary: Vocabulary, messages: Mapping[int, bytes]) -> "_Stretch":
        ids, offsets = vocabulary.read(b" ".join(messages.values()))
        bounds = edges(np.array([len(tokens) + 1 for tokens in messages.values()]))
        return cls(ids, np.array(list(messages)), np.diff(np.searchsorted(offsets, bounds)))

    def places(self) -> Integers:
        """The slot and the position of each occurrence."""
        return spans(self.slots << 24, self.lengths)


def _stretches(messages: Iterable[tuple[int, bytes]]) -> Iterator[dict[int, bytes]]:
    stretch, size = {}, 0
    for slot, tokens in messages:
        stretch[slot] = tokens
        if (size := size + len(tokens)) >= _STRETCH_BYTES:
            yield stretch
            stretch, size = {}, 0
    if stretch:
        yield stretch


def combine(parts: Sequence[Postings], live: NDArray[np.bool_]) -> Postings:
    """Joins postings, and leaves out the slots that are not `live`.

    The parts come in order of slot, so each term's postings only have to be put end to end.
    """
    terms = list(dict.fromkeys(sorted(chain.from_iterable(part.terms for part in parts))))
    rank = dict(zip(terms, count())).__getitem__
    owners = np.repeat(
        np.fromiter(map(rank, chain.from_iterable(part.terms for part in parts)), np.int64),
        np.concatenate([part.counts for part in parts]),
    )
    slots = np.concatenate([part.slots for part in parts])
    repeats = np.concatenate([part.repeats for part in parts])
    steps = np.concatenate([part.steps for part in parts])

    order = np.argsort(owners, kind="stable")
    order = order[live[slots[order]]]
    counts = np.bincount(owners[order], minlength=len(terms))
    return Postings(
        list(compress(terms, counts.tolist())),
        counts[counts > 0],
        slots[order],
        repeats[order],
        steps[spans(edges(repeats)[order], repeats[order])],
    )


def edges(lengths: Integers) -> Integers:
    """Where each of some adjoining groups starts, and where the last one ends."""
    result = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=result[1:])
    return result


def spans(starts: Integers, lengths: Integers) -> Integers:
    """The ranges [start, start + length), end to end."""
    bounds = edges(lengths)
    indexes: Integers = np.repeat(starts - bounds[:-1], lengths) + np.arange(bounds[-1])
    return indexes


def to_steps(values: Integers, lengths: Integers) -> Integers:
    """Each value less the one before it in its group. No group is empty."""
    steps: Integers = np.diff(values, prepend=0)
    firsts = edges(lengths)[:-1]
    steps[firsts] = values[firsts]
    return steps


def from_steps(steps: Integers, lengths: Integers, bases: Integers | int = 0) -> Integers:
    """Undoes `to_steps`, and adds to each group its base."""
    sums = edges(steps)
    values: Integers = sums[1:] + np.repeat(bases - sums[edges(lengths)[:-1]], lengths)
    return values
