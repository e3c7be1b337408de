"""A commit's writes as bytes, from which any worker can finish it.

The first byte is the format. Puts name their columns, so a later release, whose tables have
more, can finish an earlier one's commit.
"""

from collections.abc import Sequence
from typing import Any

import zstandard
from msgspec import msgpack

from mailstore.engines.port import Delete, DeleteRange, Put, Write
from mailstore.errors import TooLarge, Unavailable
from mailstore.schema.tables import TABLES

FORMAT = b"\x02"
MAX_BYTES = 2 << 20


class PlanTooLarge(TooLarge):
    """The work must be spread over several commits.

    A batch that the store refused after the commit point would block its account for ever.
    """

    def __init__(self) -> None:
        super().__init__("That is too much for one change.")


def encode(writes: Sequence[Write], max_writes: int) -> bytes:
    entries: list[tuple[Any, ...]] = []
    count = 0
    for write in writes:
        match write:
            case Put(table, rows, columns, ttl):
                entries.append(("put", table.name, rows, columns or table.columns, ttl))
                count += len(rows)
            case Delete(table, keys):
                entries.append(("delete", table.name, keys))
                count += len(keys)
            case DeleteRange(table, prefix, start, end):
                entries.append(("range", table.name, prefix, start, end))
                count += 1
    packed = msgpack.encode(entries)
    if count > max_writes or len(packed) > MAX_BYTES:
        raise PlanTooLarge
    return FORMAT + zstandard.compress(packed, 1)


def decode(redo: bytes, format: bytes = FORMAT) -> list[Write]:
    if not redo.startswith(format):
        raise Unavailable("A newer release of mailstore began the last change, and must finish it.")
    writes: list[Write] = []
    for kind, name, *rest in msgpack.decode(zstandard.decompress(redo[1:])):
        match kind, rest:
            case "put", [rows, columns, ttl]:
                writes.append(Put(TABLES[name], list(map(tuple, rows)), tuple(columns), ttl))
            case "delete", [keys]:
                writes.append(Delete(TABLES[name], list(map(tuple, keys))))
            case "range", [prefix, start, end]:
                writes.append(DeleteRange(TABLES[name], tuple(prefix), start, end))
    return writes
