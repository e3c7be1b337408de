"""Which messages have each term, and where: flat arrays, so that numpy does the work.

A message is known by its slot, which is its number less the first number of its run.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, compress, count

import numpy as np
from numpy.typing import NDArray

from mailstore.search.storage.packing import Integers
from mailstore.search.text.tokens import GAP


@dataclass(frozen=True, slots=True)
class Postings:
    terms: list[bytes]  # sorted
    counts: Integers  # for each term, how many postings it has
    slots: Integers  # for each posting, its message; rising within a term
    repeats: Integers  # for each posting, how many positions it has
    steps: Integers  # for each position, how far it is from the one before in its posting


def invert(messages: Iterable[tuple[int, bytes]]) -> Postings:
    """The postings of (slot, tokens) pairs, which come in order of slot."""
    ids: defaultdict[bytes, int] = defaultdict(count().__next__)
    gap = ids[GAP]
    occurrences = [np.empty(0, np.int64)]
    places = [np.empty(0, np.int64)]
    for slot, tokens in messages:
        terms = tokens.split()
        occurrences.append(np.fromiter(map(ids.__getitem__, terms), np.int64, len(terms)))
        places.append(np.arange(slot << 24, (slot << 24) + len(terms)))
    terms = sorted(ids.keys() - {GAP})
    ranks = np.empty(len(ids), np.int64)
    ranks[[ids[term] for term in terms]] = np.arange(len(terms))
    ranks[gap] = -1

    # One sort does it all: 23 bits of term, 16 of slot and 24 of position.
    keys = ranks[np.concatenate(occurrences)] << 40 | np.concatenate(places)
    keys.sort()
    keys = keys[np.searchsorted(keys, 0) :]
    firsts = np.flatnonzero(np.diff(keys >> 24, prepend=-1))
    repeats = np.diff(firsts, append=len(keys))
    heads = keys[firsts]
    counts = np.bincount(heads >> 40, minlength=len(terms))
    return Postings(
        terms, counts, heads >> 24 & 0xFFFF, repeats, to_steps(keys & 0xFFFFFF, repeats)
    )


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
