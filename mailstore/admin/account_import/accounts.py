"""Making the listed accounts that the store lacks. One that it has is left as it is."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from mailstore.accounts import audit, directory, domains, lifecycle, saving
from mailstore.accounts.address_notes import retired
from mailstore.accounts.addresses import domain_of
from mailstore.accounts.credentials import announce_revocation
from mailstore.accounts.hashes import foreign_hashes
from mailstore.accounts.hashes.passwords import adopt_hash
from mailstore.accounts.model import Account
from mailstore.admin.account_import.lines import Listed, Outcome, Result
from mailstore.errors import Conflict, InvalidRequest, MailstoreError, StoreError
from mailstore.mail.storage import heads
from mailstore.mail.storage.worker import AccountStore, Worker
from mailstore.pooling import each_of

T = TypeVar("T")
R = TypeVar("R")

AT_ONCE = 32


@dataclass(frozen=True)
class Run:
    worker: Worker
    actor: audit.Actor
    is_dry: bool = False
    refreshes_hashes: bool = False
    # What this run has made, or in a dry one would have: each address with its account's own.
    owners: dict[str, str] = field(default_factory=dict)

    async def record(self, action: str, target: str, detail: str = "") -> None:
        await audit.record(self.worker.engine, self.actor, action, target, detail)


async def import_accounts(run: Run, listed: Sequence[Listed]) -> list[Outcome]:
    first = {each.address: each.line for each in reversed(listed)}
    hosting = asyncio.Lock()

    async def one(each: Listed) -> Outcome:
        if first[each.address] != each.line:
            raise InvalidRequest(f"{each.address} is on line {first[each.address]} too.")
        if account := await directory.holder(run.worker.engine, each.address):
            return await _compare(run, each, account)
        if await retired.includes_any(run.worker.engine, [each.address]):
            remark = f"{each.address} was removed here, and is left so. `account add` makes it."
            return Outcome(each.line, Result.UNCHANGED, remark)
        name = domain_of(each.address)
        if await domains.get(run.worker.engine, name):
            await domains.require_addresses(run.worker.engine, name)
        elif not run.is_dry:
            async with hosting:  # or all of a new domain's accounts would race to make it
                await domains.host_addresses(run.worker.engine, name)
        if not run.is_dry:
            await _make(run, each)
        run.owners[each.address] = each.address
        return Outcome(each.line, Result.ACCOUNT)

    return await concurrently(lambda each: outcome_of(each.line, one(each)), listed)


async def outcome_of(line: int, work: Awaitable[Outcome]) -> Outcome:
    """A store that is away is no fault of the line's, and ends the run."""
    try:
        return await work
    except StoreError:
        raise
    except MailstoreError as error:
        return Outcome(line, Result.BAD, str(error))


async def concurrently(work: Callable[[T], Awaitable[R]], items: Sequence[T]) -> list[R]:
    """A failure cuts no other line short."""
    return await each_of(items, work, AT_ONCE, finish_begun=True)


async def _make(run: Run, listed: Listed) -> None:
    account = await lifecycle.create(run.worker.engine, listed.address, **listed.settings)
    # Its head is made now, or a server of an earlier format could be the first to make it.
    await heads.read_head(AccountStore(run.worker, account.id))
    await run.record("account.import", account.address, audit.detail_of(listed.settings))


async def _compare(run: Run, listed: Listed, account: Account) -> Outcome:
    if account.is_group:
        raise Conflict(f"{listed.address} is a group here.")
    if account.address != listed.address:
        raise Conflict(f"{listed.address} is an alias of {account.address} here.")
    stored, given = account.password_hash or "", listed.settings.get("password_hash")
    if not (given and foreign_hashes.is_foreign(stored) and given != stored):
        return Outcome(listed.line, Result.UNCHANGED)
    if not run.refreshes_hashes:
        remark = f"{account.address} was imported with another hash. --refresh-hashes takes this."
        return Outcome(listed.line, Result.UNCHANGED, remark)
    if not run.is_dry:
        new = await adopt_hash(given)
        await lifecycle.delete_ended_credentials(run.worker.engine, account)
        changed = await saving.change(
            run.worker.engine,
            account.id,
            lambda now: replace(now, password_hash=new) if now.password_hash == stored else now,
        )
        if changed.password_hash != new:
            return Outcome(listed.line, Result.UNCHANGED)
        await announce_revocation(run.worker.engine, account.id)
        await run.record("account.change", account.address, "password set")
    return Outcome(listed.line, Result.HASH)
