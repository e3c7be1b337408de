"""One value for each message of a run: what results are filtered, sorted and grouped by."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, count

import numpy as np
from msgspec import msgpack
from numpy.typing import NDArray

from mailstore.search.storage.entries import IndexEntry
from mailstore.search.storage.packing import Integers, integers, pack, unpack

TEXTS = ("sender", "recipient", "subject")
NAMES = ("thread", "received_at", "size", *TEXTS)


@dataclass(frozen=True, slots=True)
class Column:
    """In a column of texts the values index `labels`, which are sorted: so they sort alike."""

    values: Integers
    labels: Sequence[bytes] = ()

    @classmethod
    def of(cls, name: str, entries: Sequence[IndexEntry], first: int, end: int) -> "Column":
        """For the numbers in [first, end). Those without an entry have a blank."""
        given = [getattr(entry, name) for entry in entries]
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

    def _trimmed(self) -> "Column":
        """Without unused labels. The first stays, since it is the blank."""
        if not self.labels:
            return self
        used = np.zeros(len(self.labels), bool)
        used[0] = used[self.values] = True
        labels = [self.labels[index] for index in np.flatnonzero(used).tolist()]
        return Column((np.cumsum(used) - 1)[self.values], labels)


def _ranks(texts: list[bytes], labels: list[bytes]) -> list[int]:
    return list(map(dict(zip(labels, count())).__getitem__, texts))
