"""Taking a backup of a whole store, while it is in use."""

import asyncio
import calendar
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from mailstore.accounts import records
from mailstore.accounts.model import Account
from mailstore.admin.backups import contents, files
from mailstore.admin.backups.capturing import Capture, add_pages
from mailstore.admin.backups.contents import Listed, Manifest, Pages, Shelf
from mailstore.admin.backups.tables import SHARED
from mailstore.engines.port import Engine
from mailstore.errors import MailstoreError, NotFound, Unavailable
from mailstore.mail.model.values import FORMAT
from mailstore.mail.storage import heads
from mailstore.mail.storage.worker import AccountStore, Worker
from mailstore.pooling import each_of
from mailstore.schema.tables import TABLES

_ACCOUNTS_AT_ONCE = 4
_TRIES = 20
_NAME = "%Y-%m-%dT%H%M%SZ"


@dataclass(slots=True)
class Taken:
    name: str
    accounts: int = 0
    messages: int = 0
    bodies_copied: int = 0
    bodies_lost: dict[str, int] = field(default_factory=dict)  # by the store, for each address


async def take(
    worker: Worker, top: Path, on_progress: Callable[[int, int], None] = lambda done, total: None
) -> Taken:
    try:
        with files.writing(top):
            return await _take(worker, top, on_progress)
    except OSError as error:
        raise MailstoreError(
            f"No backup was made in {top}: {error.strerror}. The earlier ones are as they were, "
            "and the next run keeps the mail that this one copied."
        ) from error


async def _take(worker: Worker, top: Path, on_progress: Callable[[int, int], None]) -> Taken:
    taken, listed = Taken(await asyncio.to_thread(_next_name, top)), []
    accounts, pages = await _shared_tables(worker.engine, contents.store_shelf(top))

    async def add(account: Account) -> None:
        store, shelf = AccountStore(worker, account.id), contents.account_shelf(top, account.id)
        capture = Capture(store, shelf)
        try:
            captured = await capture.run()
            await heads.current(store)
        except NotFound:  # it has been removed meanwhile
            return
        name = await asyncio.to_thread(shelf.add_contents, captured)
        await asyncio.to_thread(files.sync_tree, shelf.path)
        listed.append(Listed(account, name, capture.messages))
        taken.accounts += not account.is_group
        taken.messages += capture.messages
        taken.bodies_copied += capture.bodies_copied
        if capture.bodies_lost:
            taken.bodies_lost[account.address] = capture.bodies_lost
        on_progress(len(listed), len(accounts))

    await each_of(accounts, add, _ACCOUNTS_AT_ONCE, finish_begun=True)
    listed.sort(key=lambda each: each.account.address)
    columns = {name: table.columns for name, table in TABLES.items()}
    await asyncio.to_thread(files.sync_tree, contents.store_shelf(top).path)
    await asyncio.to_thread(files.sync_tree, contents.parts_in(top).path)
    manifest = Manifest(taken.name, FORMAT, columns, pages, listed)
    await asyncio.to_thread(contents.write_manifest, top, manifest)
    return taken


async def _shared_tables(engine: Engine, shelf: Shelf) -> tuple[list[Account], Pages]:
    """An address is claimed before its account lists it, and released after it no longer does.

    So if an account listed the same before and after, the claims between were all there.
    """
    after = await _accounts_and_groups(engine)
    for _ in range(_TRIES):
        before = {account.id: account.addresses for account in after}
        pages = {table.name: await add_pages(shelf, table, engine.dump(table)) for table in SHARED}
        after = await _accounts_and_groups(engine)
        accounts = [account for account in after if account.id in before]
        if all(account.addresses == before[account.id] for account in accounts):
            return accounts, pages
    raise Unavailable("No backup was made, because addresses are changing too fast. Try later.")


async def _accounts_and_groups(engine: Engine) -> list[Account]:
    return [record.live async for record in records.scan(engine) if record.live]


def _next_name(top: Path) -> str:
    """The time, but later than any other backup's even if the clock has been set back."""
    taken = [calendar.timegm(time.strptime(name, _NAME)) for name in contents.backups_in(top)]
    return time.strftime(_NAME, time.gmtime(max(time.time(), max(taken, default=0) + 1)))
