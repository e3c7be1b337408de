"""Removing an account with all of its data.

Every step can be repeated, and the account's address goes last. So a removal that was killed is
finished by asking for it again.
"""

import asyncio
import time
from contextlib import suppress

from msgspec.structs import replace

from mailstore.accounts import forwards, lifecycle, records, shares
from mailstore.accounts.sign_in.grants import TRUST_SECONDS
from mailstore.engines.port import DeleteRange
from mailstore.errors import NotFound
from mailstore.mail.commit.plan import Plan
from mailstore.mail.commit.queue import commit
from mailstore.mail.storage import heads, ledger
from mailstore.mail.storage.blobs import holds
from mailstore.mail.storage.worker import AccountStore, Worker
from mailstore.schema.table import Table
from mailstore.schema.tables import TABLES
from mailstore.schema.tables.accounts import ACCOUNTS, ADDRESS_CLAIMS, ALLOWANCES
from mailstore.schema.tables.mail import HEADS, LEDGER
from mailstore.tasks import periodic

# Taken from the declarations, so that no new table can be forgotten.
_BY_ACCOUNT = [table for table in TABLES.values() if table.partition == "account"] + [ALLOWANCES]
_OUTSIDE = [table for table in TABLES.values() if table not in (*_BY_ACCOUNT, ADDRESS_CLAIMS)]

_DAY_IN_MICROSECONDS = 24 * 3600 * 10**6
_AT_ONCE = 32


async def remove(worker: Worker, account_id: str, *, grace: float = TRUST_SECONDS) -> None:
    """Leaves only the head, marked removed, which refuses any commit that comes late.

    `grace` is the time that other workers are given to notice, and to stop writing.
    """
    store = AccountStore(worker, account_id)
    await lifecycle.end(worker.engine, account_id)
    if (record := await records.load(worker.engine, account_id)) and record.account:
        await forwards.follow(worker.engine, record.account.addresses, None)
    await shares.revoke_all(worker.engine, account_id)
    with suppress(NotFound):  # an earlier run got this far
        await commit(store, _mark_removed, bulk=True)
    await asyncio.sleep(grace)
    for table in _OUTSIDE:
        await _delete_outside(store, table)
    await holds.release_all(store)
    await _delete_inside(store)
    await periodic.forget(worker.engine, account_id)
    await lifecycle.erase(worker.engine, account_id)


async def _mark_removed(plan: Plan) -> None:
    plan.head = replace(plan.head, removed=True, usage=0, collections=0)


async def _delete_outside(store: AccountStore, table: Table) -> None:
    """Entries stay in the ledger meanwhile: a second run could not read past their tombstones."""
    partitions = [partition async for partition, _ in ledger.entries(store, table)]
    for start in range(0, len(partitions), _AT_ONCE):
        await asyncio.gather(
            *(
                store.engine.write(partition, [DeleteRange(table)], level=store.level)
                for partition in partitions[start : start + _AT_ONCE]
            )
        )


async def _delete_inside(store: AccountStore) -> None:
    engine, account, level = store.engine, store.account, store.level
    # No id is used again, so the deletes can be stamped far ahead. They then beat rows from any
    # clock, those of a compare-and-set too, and a commit's batch that is sent once more.
    head = (await heads.read_head(store)).head
    stamp = max(time.time_ns() // 1000, head.stamp) + _DAY_IN_MICROSECONDS
    tables = [table for table in _BY_ACCOUNT if table not in (HEADS, ACCOUNTS, LEDGER)]
    await engine.apply(account, stamp, [DeleteRange(table) for table in tables], level=level)
    await engine.write(account, [DeleteRange(LEDGER)], level=level)
