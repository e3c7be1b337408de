"""An account's filters, which are one row.

Each change gives the head a new `filters_revision`. Every commit reads the head anyway, so a worker
can keep the filters in memory and still never act on old ones. A revision is random, and not a
`seq`, so that it means one thing even after the account was recovered from a backup.
"""

from msgspec import msgpack

from mailstore.engines.port import Row
from mailstore.mail.model.filters import Filters
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.schema.tables.filters import FILTERS

_NONE = Filters()
_MEMORY_PER_BYTE = 4
_decode = msgpack.Decoder(Filters).decode


async def load(snapshot: Snapshot) -> Filters:
    """Those of the snapshot's head, or later ones if that has moved. Not for a plan."""
    if not (revision := snapshot.head.filters_revision):
        return _NONE
    cache, key = snapshot.store.worker.cache, ("filters", snapshot.account, revision)
    filters: Filters | None = cache.get(key)
    if filters is None:
        row = await snapshot.row(FILTERS)
        filters = filters_of(row)
        cache.put(key, filters, _MEMORY_PER_BYTE * len(row[0]) if row else 0)
    return filters


def filters_of(row: Row | None) -> Filters:
    return _decode(row[0]) if row else _NONE
