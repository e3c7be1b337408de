"""The bodies that this worker has just sent out, for the search index to read.

That saves a download of each, and search does not wait for an object store that has gone away
between a delivery and its indexing.
"""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

from cachetools import TTLCache

from mailstore.mail.model.values import BodyRef
from mailstore.mail.storage.worker import Worker

_BYTES = 32 << 20
_SECONDS = 600

_kept = WeakKeyDictionary[Worker, TTLCache[BodyRef, Sequence[bytes]]]()


def keep(worker: Worker, body: BodyRef, frames: Sequence[bytes]) -> None:
    if _size_of(frames) <= _BYTES:
        _kept.setdefault(worker, TTLCache(_BYTES, _SECONDS, getsizeof=_size_of))[body] = frames


def frames_of(worker: Worker, body: BodyRef) -> Sequence[bytes] | None:
    return _kept[worker].get(body) if worker in _kept else None


def _size_of(frames: Sequence[bytes]) -> int:
    return sum(map(len, frames))
