"""The two large partitions of a mailbox, made of copies of a small mailbox's records."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice

from msgspec.structs import replace

from mailstore.engines.port import Engine, Level, Put
from mailstore.errors import StoreError
from mailstore.mail.model.facts import collections_of
from mailstore.mail.model.orders import Order, conversation_key, message_keys, view_of
from mailstore.mail.model.values import MessageRecord
from mailstore.mail.storage.rows import record_row
from mailstore.schema.tables.mail import COLLECTION_INDEX, HEADERS

TABLES = (HEADERS.name, COLLECTION_INDEX.name)

_SORTED_TOGETHER = 50_000  # messages; a memtable takes neighbouring keys much faster
_BATCH_ROWS = 2000
_AT_ONCE = 3
_REPEATS = 3


async def write(
    engine: Engine, account: str, sample: Sequence[MessageRecord], numbers: range
) -> None:
    """Writes the rows of the messages with these numbers, outside any commit."""
    puts = _puts(sample, numbers)

    async def send_in_turn() -> None:
        for put in puts:
            await _send(engine, account, put)

    await asyncio.gather(*(send_in_turn() for _ in range(_AT_ONCE)))


async def _send(engine: Engine, account: str, put: Put) -> None:
    """A node that takes rows as fast as it can will now and then time out."""
    for _ in range(_REPEATS):
        with suppress(StoreError):
            await engine.write(account, [put], level=Level.ONE)
            return
    await engine.write(account, [put], level=Level.ONE)


def _puts(sample: Sequence[MessageRecord], numbers: range) -> Iterator[Put]:
    for start in range(0, len(numbers), _SORTED_TOGETHER):
        records = [_copy(sample, number) for number in numbers[start : start + _SORTED_TOGETHER]]
        views = sorted(_views(records).items())
        entries = ((view, 0, key, True) for view, keys in views for key in sorted(keys))
        for table, rows in ((HEADERS, map(record_row, records)), (COLLECTION_INDEX, entries)):
            while batch := list(islice(rows, _BATCH_ROWS)):
                yield Put(table, batch)


def _copy(sample: Sequence[MessageRecord], number: int) -> MessageRecord:
    """Each round of copies has threads of its own, and is a little later than the last."""
    rounds, index = divmod(number - 1, len(sample))
    record = sample[index]
    thread = record.state.thread + rounds * len(sample)
    return replace(
        record,
        number=number,
        fixed=replace(record.fixed, received_at=record.fixed.received_at + 601 * rounds),
        state=replace(record.state, thread=thread, uid=number),
    )


def _views(records: Sequence[MessageRecord]) -> dict[int, list[bytes]]:
    views = defaultdict(list)
    for record in records:
        keys, number = message_keys(record), record.number
        if record.state.thread == number:
            keys += (conversation_key(record.fixed.received_at, number, number),)
        for collection in collections_of(record.state):
            for order, key in zip(Order, keys, strict=False):
                views[view_of(collection, order)].append(key)
    return views
