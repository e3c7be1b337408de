"""Restoring a backup into an empty store.

Each account's rows go in, its head last, and it is recovered. Only when all are does the store get
its addresses and its list of accounts. So a restore that was cut short serves no account that is
not safe, and a mark in the store lets the same restore go on from there.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import asdict

from mailstore.accounts import tallies
from mailstore.accounts.shares import ShareRow
from mailstore.admin import copying, moving, recovery
from mailstore.admin.backups import contents, files
from mailstore.admin.backups.contents import Contents, Listed, Manifest, Pages, Shelf, page_names
from mailstore.admin.backups.files import Damaged
from mailstore.admin.backups.tables import IN_THE_LEDGER, SHARED
from mailstore.admin.checking.checker import Report
from mailstore.admin.upgrading import accounts as upgrading
from mailstore.engines.port import Delete, Dumped, Engine, Level, Put
from mailstore.errors import Conflict
from mailstore.mail.commit.committer import committer_of
from mailstore.mail.model.values import BodyRef
from mailstore.mail.storage import heads, ledger
from mailstore.mail.storage.blobs import attachment
from mailstore.mail.storage.worker import AccountStore, Worker
from mailstore.pooling import each_of
from mailstore.schema.table import Table
from mailstore.schema.tables import TABLES
from mailstore.schema.tables.accounts import ACCOUNTS
from mailstore.schema.tables.mail import HEADS, MESSAGES
from mailstore.schema.tables.tasks import TASK_CLOCKS
from mailstore.service.deferred import replaying
from mailstore.service.delivery import webhook

_ACCOUNTS_AT_ONCE = 4
_BODIES_AT_ONCE = 8
_CLOCK_SKEW = 1_000_000  # microseconds


@dataclass(slots=True)
class Restored:
    reports: dict[str, Report] = field(default_factory=dict)  # by address
    left_out: dict[str, str] = field(default_factory=dict)  # the damage, by address
    held: int = 0  # outgoing messages
    ended_shares: list[ShareRow] = field(default_factory=list)


async def restore(
    worker: Worker,
    top: Path,
    manifest: Manifest,
    keep: recovery.Keep,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
    blobs: str | None = None,
) -> Restored:
    """A damaged file costs only the mail that it is of. `blobs` is a new object store's URL."""
    engine, restored, accounts = worker.engine, Restored(), set()
    shared = contents.store_shelf(top)
    await asyncio.to_thread(_require_sound, shared, manifest.pages)
    await require_empty(engine, manifest)
    if blobs:
        await attachment.attach(worker, blobs)
    await engine.write(
        _mark(manifest), [Put(TASK_CLOCKS, [(int(time.time()),)])], level=Level.QUORUM
    )

    async def add(listed: Listed) -> None:
        account, shelf = listed.account, contents.account_shelf(top, listed.account.id)
        if await engine.get(HEADS, account.id, level=Level.QUORUM) is None:
            try:
                found = await asyncio.to_thread(shelf.contents, listed.contents)
                await asyncio.to_thread(_require_sound, shelf, found.pages)
            except Damaged as damage:
                restored.left_out[account.address] = str(damage)
                return
            await _write_account(AccountStore(worker, account.id), shelf, found)
        done = await recovery.recover(worker, account, keep)
        if await attachment.current(worker):
            await moving.move_out(AccountStore(worker, account.id), moving.Moved())
        if not account.is_group:
            restored.reports[account.address] = done.report
        restored.held += done.held
        accounts.add(account.id)
        on_progress(len(accounts), len(manifest.accounts))

    await each_of(manifest.accounts, add, _ACCOUNTS_AT_ONCE, finish_begun=True)
    for table in SHARED:
        only = accounts if table is ACCOUNTS else None
        await _write(engine, table, _rows(shared, table, manifest.pages, only))
    owners = (listed.account for listed in manifest.accounts)
    restored.ended_shares = await recovery.end_shares(engine, owners, keep)
    await tallies.recount(engine)
    await upgrading.upgrade(worker)  # which notes the store's format
    committer_of(worker).delivery_hooks.append(webhook.leave_event)
    for account in accounts:
        await replaying.replay_reachable(worker, account)
    await engine.write(_mark(manifest), [Delete(TASK_CLOCKS, [()])], level=Level.QUORUM)
    return restored


async def require_empty(engine: Engine, manifest: Manifest) -> None:
    """Or holding nothing but an unfinished restore of this backup."""
    resumes = await engine.get(TASK_CLOCKS, _mark(manifest), level=Level.QUORUM) is not None
    ours = {listed.account.id for listed in manifest.accounts} if resumes else set()
    for table in (HEADS, ACCOUNTS) if resumes else (HEADS, *SHARED):
        async for partition, _ in engine.scan(table, level=Level.QUORUM):
            if partition not in ours:
                raise Conflict(
                    "A whole backup is restored only into an empty store, and this one is not. "
                    "Name another with --store, or name the one account to restore."
                )


def _mark(manifest: Manifest) -> str:
    return f"restore/{manifest.name}"


def _require_sound(shelf: Shelf, pages: Pages) -> None:
    for name in page_names(pages):
        files.read(shelf.page_file(name))


async def _write_account(store: AccountStore, shelf: Shelf, found: Contents) -> None:
    engine = store.engine

    async def write_body(body: BodyRef) -> None:
        with suppress(Damaged):  # the repair names its message
            await _write(engine, MESSAGES, _chunks(shelf, body))

    await each_of(found.bodies, write_body, _BODIES_AT_ONCE, finish_begun=True)
    for name in found.pages:
        await _write(engine, TABLES[name], _rows(shelf, TABLES[name], found.pages))
    await _complete_ledger(store, MESSAGES, {body.pack for body in found.bodies})
    for table in IN_THE_LEDGER:
        partitions = {partition async for partition, _, _ in _rows(shelf, table, found.pages)}
        await _complete_ledger(store, table, partitions)
    head = asdict(found.head) | heads.SHUT_OUT | {"finished": found.head.seq}
    put = Put(HEADS, [tuple(head.values())], tuple(head))
    await engine.write(store.account, [put], level=Level.QUORUM, stamp=_stamp(engine))


async def _complete_ledger(store: AccountStore, table: Table, partitions: set[str]) -> None:
    """What was written during the backup may be missing from it, and could never be deleted."""
    if unnoted := partitions - {each async for each, _ in ledger.entries(store, table)}:
        await ledger.note(store, table, unnoted)


async def _write(engine: Engine, table: Table, dumped: AsyncIterator[Dumped]) -> None:
    async for partition, puts in copying.batches(table, dumped):
        await engine.write(partition, puts, level=Level.QUORUM, stamp=_stamp(engine))


def _stamp(engine: Engine) -> int | None:
    """A little in the past, so that a compare-and-set, which goes by a node's clock, wins."""
    return None if engine.replicas.is_embedded else time.time_ns() // 1000 - _CLOCK_SKEW


async def _rows(
    shelf: Shelf, table: Table, pages: Pages, only: Collection[str] | None = None
) -> AsyncIterator[Dumped]:
    for name in pages.get(table.name, ()):
        for dumped in await asyncio.to_thread(shelf.page, table, name):
            if only is None or dumped[0] in only:
                yield dumped


async def _chunks(shelf: Shelf, body: BodyRef) -> AsyncIterator[Dumped]:
    for number, chunk in enumerate(await asyncio.to_thread(shelf.chunks, body)):
        yield body.pack, (body.part, number, chunk), None
