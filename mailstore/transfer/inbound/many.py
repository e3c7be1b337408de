"""Imports many accounts at once, and compares what each then holds with its source.

Each lane has a process that reads and parses, and keeps it from one account to the next, since
starting one takes longer than importing a small account.
"""

import asyncio
import os
import re
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from mailstore.accounts.model import Account
from mailstore.errors import InvalidRequest, MailstoreError, NotFound
from mailstore.mail.model.values import Kind
from mailstore.mail.reads.reading import read
from mailstore.mail.storage.catalog import all_collections
from mailstore.mail.storage.worker import AccountStore, Worker
from mailstore.transfer.finding import sources
from mailstore.transfer.found import Notice, Skipped
from mailstore.transfer.imap import source as imap
from mailstore.transfer.imap.login import Login
from mailstore.transfer.inbound.importing import Mode, Tally, import_mail
from mailstore.transfer.inbound.processes import process_pool
from mailstore.transfer.inbound.scripts import import_scripts

# A wrong master password must not be tried for every account: the server would ban this host.
GIVE_UP_AFTER = 10

_PLACEHOLDER = re.compile(r"\{(\w*)\}")


@dataclass(frozen=True, slots=True)
class Move:
    account: Account
    source: Login | Path


@dataclass(frozen=True, slots=True)
class Outcome:
    address: str
    tally: Tally
    at_source: int  # messages
    here: int
    error: str | None = None

    @property
    def falls_short(self) -> bool:
        """More mail here is no fault: it was delivered here, or has been deleted at the source."""
        return bool(self.error or self.tally.skipped or self.here < self.at_source)


def moves_of(accounts: Sequence[Account], pattern: Login | Path) -> list[Move]:
    """Refuses a pattern that would give one person's mail to another."""
    moves: dict[Login | Path, Move] = {}
    for account in accounts:
        source: Login | Path
        if isinstance(pattern, Login):
            source = replace(pattern, user=_filled(pattern.user or "{address}", account))
        elif "/" in account.address:
            raise InvalidRequest(f"{account.address} cannot be part of a path. Import it alone.")
        else:
            source = Path(_filled(str(pattern), account))
        if source in moves:
            both = f"{moves[source].account.address} and {account.address}"
            advice = "Put {address}, or {local} and {domain}, in it."
            raise InvalidRequest(f"The source is the same for {both}. {advice}")
        moves[source] = Move(account, source)
    return list(moves.values())


@dataclass(frozen=True, slots=True)
class Watcher:
    """The first two are told an account's address."""

    on_progress: Callable[[str, Tally], None]
    on_remark: Callable[[str, Skipped | Notice], None]
    on_outcome: Callable[[Outcome], Awaitable[None]]


async def import_many(
    worker: Worker, moves: Sequence[Move], watcher: Watcher, *, lanes: int, mode: Mode, index: bool
) -> list[Outcome]:
    """One account's fault stops no other, unless the first few all fail. By address."""
    waiting, outcomes = deque(moves), list[Outcome]()

    async def until_a_failure(reader: ProcessPoolExecutor) -> None:
        while waiting:
            outcome = await _import(worker, waiting.popleft(), watcher, reader, mode, index)
            outcomes.append(outcome)
            await watcher.on_outcome(outcome)
            if outcome.error:
                if len(outcomes) >= GIVE_UP_AFTER and all(each.error for each in outcomes):
                    waiting.clear()
                return

    async def lane() -> None:
        while waiting:  # after a failure the reader may be dead, or still hold a connection
            async with process_pool(1, interrupt=True) as reader:
                await until_a_failure(reader)

    async with asyncio.TaskGroup() as group:
        for _ in range(lanes):
            group.create_task(lane())
    return sorted(outcomes, key=lambda outcome: outcome.address)


async def _import(
    worker: Worker,
    move: Move,
    watcher: Watcher,
    reader: ProcessPoolExecutor,
    mode: Mode,
    index: bool,
) -> Outcome:
    address, origin, tally = move.account.address, move.source, Tally()
    store = AccountStore(worker, move.account.id, quota=move.account.quota)

    def note(latest: Tally) -> None:
        nonlocal tally
        watcher.on_progress(address, tally := latest)

    try:
        if isinstance(origin, Path) and not await asyncio.to_thread(os.path.lexists, origin):
            raise NotFound(f"{origin} does not exist.")
        is_imap = isinstance(origin, Login)
        tally = await import_mail(
            store,
            partial(imap.read, origin)
            if isinstance(origin, Login)
            else partial(sources.find, [origin]),
            name=origin.name if isinstance(origin, Login) else sources.name_of([origin]),
            mode=mode,
            reader=reader,
            index=index,
            on_progress=note,
            on_skipped=partial(watcher.on_remark, address),
            on_notice=partial(watcher.on_remark, address),
        )
        found = tally.added + tally.already_there + tally.skipped
        at_source = tally.position.total if is_imap and tally.position else found
        remark = partial(watcher.on_remark, address)
        tally = await import_scripts(store, [origin], mode, tally, remark)
        return Outcome(address, tally, at_source, await _count(store))
    except (MailstoreError, OSError) as error:
        return Outcome(address, tally, 0, 0, str(error))


async def _count(store: AccountStore) -> int:
    every, _ = await read(store, all_collections)
    return sum(c.counts.total + c.counts.flagged_deleted for c in every if c.kind is Kind.FOLDER)


def _filled(pattern: str, account: Account) -> str:
    local, _, domain = account.address.rpartition("@")
    values = {"address": account.address, "local": local, "domain": domain}
    if unknown := set(_PLACEHOLDER.findall(pattern)) - values.keys():
        known = "{address}, {local} and {domain}"
        raise InvalidRequest(f"A source may hold {known}, but not {{{min(unknown)}}}.")
    return _PLACEHOLDER.sub(lambda found: values[found[1]], pattern)
