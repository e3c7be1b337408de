"""The partitions that an account has outside its own: packs, index runs, uploads.

Each is noted before it is written, so clean-up and the removal of an account can find it. An
entry's kind is the name of the table, and its id is the partition key.
"""

import time
from collections.abc import AsyncIterator, Iterable, Sequence
from itertools import pairwise

from mailstore.engines.port import Delete, DeleteRange, Put, Write
from mailstore.mail.storage.worker import AccountStore
from mailstore.schema.table import Table
from mailstore.schema.tables.mail import LEDGER, MESSAGES

_PAGE = 1000
# Destroying mail can leave a dead entry for each message, and one read may pass only 100,000 of
# those. Packs have random ids, so these ranges share them out.
PACK_RANGES = (None, *"123456789abcdef", None)


async def note(
    store: AccountStore, table: Table, partitions: Iterable[str], along_with: Sequence[Write] = ()
) -> None:
    now = int(time.time())
    put = Put(LEDGER, [(table.name, partition, now) for partition in partitions])
    await store.engine.write(store.account, [put, *along_with], level=store.level)


async def entries(store: AccountStore, table: Table) -> AsyncIterator[tuple[str, int]]:
    """The account's partitions of `table`, each with the time at which it was noted."""
    engine, prefix = store.engine, (table.name,)
    for start, end in pairwise(PACK_RANGES if table is MESSAGES else (None, None)):
        while page := await engine.slice(
            LEDGER, store.account, prefix, start=start, end=end, limit=_PAGE, level=store.level
        ):
            for _, partition, noted_at in page:
                yield partition, noted_at
            start = page[-1][1] + "\x01"


async def erase(store: AccountStore, table: Table, partition: str) -> None:
    """Deletes a partition, and then its entry."""
    await store.engine.write(partition, [DeleteRange(table)], level=store.level)
    entry = Delete(LEDGER, [(table.name, partition)])
    await store.engine.write(store.account, [entry], level=store.level)
