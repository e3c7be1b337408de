"""One value for each message of a run: what results are filtered, sorted and grouped by."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, compress, count, repeat
from operator import attrgetter

import numpy as np
from msgspec import msgpack
from msgspec.structs import asdict, replace
from numpy.typing import NDArray

from mailstore.search.storage.entries import IndexEntry
from mailstore.search.storage.packing import Integers, integers, pack, unpack
from mailstore.search.text.header_keys import HeaderKeys

_KEYS = asdict(HeaderKeys())
TEXTS = ("sender", "recipient", "subject", *(name for name in _KEYS if _KEYS[name] == b""))
NAMES = tuple(dict.fromkeys(["thread", "received_at", "size", "crlf_size", *TEXTS, *_KEYS]))

_FEW_LABELS = 128


@dataclass(frozen=True, slots=True)
class Column:
    """In a column of texts the values index `labels`, which are sorted: so they sort alike."""

    values: Integers
    labels: Sequence[bytes] = ()

    @classmethod
    def of(cls, name: str, entries: Sequence[IndexEntry], first: int, end: int) -> "Column":
        """For the numbers in [first, end). Those without an entry have a blank."""
        given = list(map(attrgetter(f"keys.{name}" if name in _KEYS else name), entries))
        labels = sorted({b"", *given}) if name in TEXTS else []
        values = np.zeros(end - first, np.int64)
        values[[entry.number - first for entry in entries]] = (
            _ranks(given, labels) if labels else given
        )
        return cls(values, labels)

    @classmethod
    def join(cls, parts: Sequence["Column"]) -> "Column":
        labels = list(dict.fromkeys(sorted(chain.from_iterable(part.labels for part in parts))))
        rank = dict(zip(labels, count())).__getitem__
        values = [
            np.fromiter(map(rank, part.labels), np.int64)[part.values] if labels else part.values
            for part in parts
        ]
        return cls(np.concatenate([np.empty(0, np.int64), *values]), labels)

    @classmethod
    def decode(cls, data: bytes) -> "Column":
        values, labels = unpack(data)
        return cls(integers(values), msgpack.decode(labels.tobytes()))

    def encode(self) -> bytes:
        return pack(self.values, msgpack.encode(self.labels))

    def followed_by(self, more: "Column") -> "Column":
        """Like `join`, and far quicker if `more` is short."""
        if not len(self.values):
            return more
        if not self.labels or len(more.labels) > _FEW_LABELS:
            return Column.join([self, more])
        labels, shifts = list(self.labels), np.zeros(len(self.labels) + 1, np.int64)
        for label in reversed(more.labels):
            at = bisect_left(self.labels, label)
            if label not in self.labels[at : at + 1]:
                labels.insert(at, label)
                shifts[at] += 1
        ranks = np.array([bisect_left(labels, label) for label in more.labels])
        earlier = self.values + np.cumsum(shifts)[self.values]
        return Column(np.concatenate([earlier, ranks[more.values]]), labels)

    def holding(self, text: bytes) -> Integers:
        """The slots whose label has `text` in it. The blank has not even the empty one."""
        if text not in b"".join(self.labels):  # which is usual, and far quicker to learn
            return np.empty(0, np.int64)
        holds = np.fromiter(map(bytes.find, self.labels, repeat(text)), np.int64) >= 0
        holds[0] = False
        return np.flatnonzero(holds[self.values])

    def take(self, slots: Integers) -> "Column":
        return Column(self.values[slots], self.labels)._trimmed()

    def keeping(self, live: NDArray[np.bool_]) -> "Column":
        """With no trace of the slots that are not `live`."""
        return Column(np.where(live, self.values, 0), self.labels)._trimmed()

    def at(self, index: int) -> int | bytes:
        return self.labels[self.values[index]] if self.labels else int(self.values[index])

    @property
    def memory(self) -> int:
        return self.values.nbytes + 100 * len(self.labels)

    def weigh(self) -> int:
        """Its memory, more exactly and more slowly."""
        return self.values.nbytes + 50 * len(self.labels) + sum(map(len, self.labels))

    def _trimmed(self) -> "Column":
        """Without unused labels. The first stays, since it is the blank."""
        if not self.labels:
            return self
        used = np.zeros(len(self.labels), bool)
        used[0] = used[self.values] = True
        labels = list(compress(self.labels, used.tobytes()))
        return Column((np.cumsum(used) - 1)[self.values], labels)


def with_values(entry: IndexEntry, values: Mapping[str, int | bytes]) -> IndexEntry:
    """The entry as columns with these values describe it."""
    keys = replace(entry.keys, **{name: values[name] for name in _KEYS})
    return replace(entry, keys=keys, **{n: value for n, value in values.items() if n not in _KEYS})


def ascending(values: Integers) -> Integers:
    """A stable argsort. Sorting each value together with its index is several times quicker."""
    bits = len(values).bit_length()
    keys = values << bits | np.arange(len(values))
    keys.sort()
    return keys & (1 << bits) - 1


def in_order_of(keys: Sequence[Integers]) -> Integers:
    """Ties stay in the order given, even under a negated key (RFC 5256 section 3)."""
    order = ascending(keys[-1])
    for values in keys[-2::-1]:
        order = order[ascending(values[order])]
    return order


def _ranks(texts: list[bytes], labels: list[bytes]) -> list[int]:
    return list(map(dict(zip(labels, count())).__getitem__, texts))
