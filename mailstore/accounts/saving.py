"""Saving a change to an account, with all that must be kept in step with its row.

One compare-and-set on the row makes the change. What it needs comes before: the entries that list
it, the claims to its new addresses, and room within its domains' limits. What it no longer needs
goes after. So a crash at any point leaves the account as it was or as it should be.
"""

from collections.abc import Callable

from mailstore.accounts import claims, domain_index, domain_limits, domains, index, records, shares
from mailstore.accounts.domain_index import Entry, entries_of
from mailstore.accounts.model import Account
from mailstore.accounts.records import AccountRecord
from mailstore.engines.port import Engine, Level
from mailstore.errors import Conflict, InvalidRequest, NotFound, TooLarge
from mailstore.retrying import Backoff


async def current(engine: Engine, account_id: str) -> Account:
    return _live(await _record(engine, account_id))


async def make(engine: Engine, account: Account) -> Account:
    """For a reserved row. If a twin of the call has filled it, that account stands."""
    return await _settle(engine, account.id, lambda record: record.account or account)


async def change(engine: Engine, account_id: str, change: Callable[[Account], Account]) -> Account:
    """`change` may be called again, with the account as a rival has left it."""
    return await _settle(engine, account_id, lambda record: change(_live(record)))


async def _settle(
    engine: Engine, account_id: str, wanted: Callable[[AccountRecord], Account]
) -> Account:
    backoff = Backoff()
    while True:
        record = await _record(engine, account_id)
        if (account := wanted(record)) == record.account:
            return account
        if record.account and account.domains - record.account.domains:
            await shares.require_trusted_delegates(engine, account)
        had, has = entries_of(record.account), entries_of(account)
        try:
            is_saved = await _save(engine, record, account, has - had)
        except (Conflict, InvalidRequest, TooLarge):
            await _let_go(engine, account_id, has - had)
            raise
        if is_saved:
            await _let_go(engine, account_id, had - has)
            for name in domain_index.domains_with(has - had):
                await domains.restore(engine, name)
            return account
        await backoff.lost()


async def _save(engine: Engine, record: AccountRecord, account: Account, new: set[Entry]) -> bool:
    await _list(engine, new)
    for address in account.addresses:
        if not (record.lists(address) or await claims.make(engine, address, account.id)):
            return False
    limited = await domain_limits.touched(engine, record.account, account)
    async with domain_limits.queueing(limited):
        for name in limited:
            await domain_limits.admit(engine, name, record.account, account)
        return await records.save(engine, record, account)


async def _let_go(engine: Engine, account_id: str, entries: set[Entry]) -> None:
    """A rival may be giving the account the same again. It has then either done so, or fails."""
    if not entries:
        return
    await domain_index.discard(engine, entries)
    await index.discard(engine, _addresses_in(entries))
    record = await records.fence(engine, account_id)
    await _list(engine, entries & entries_of(record.live if record else None))
    for entry in entries:
        if entry.name:
            await claims.release(engine, entry.name, account_id)


async def _list(engine: Engine, entries: set[Entry]) -> None:
    await index.add(engine, _addresses_in(entries))
    await domain_index.add(engine, entries)


def _addresses_in(entries: set[Entry]) -> list[index.Entry]:
    return [(entry.name, entry.holder) for entry in entries if entry.kind == "account"]


async def _record(engine: Engine, account_id: str) -> AccountRecord:
    record = await records.load(engine, account_id, Level.SERIAL)
    if record is None or record.removed:
        raise NotFound("There is no such account.")
    return record


def _live(record: AccountRecord) -> Account:
    if record.live is None:
        raise NotFound("There is no such account.")
    return record.live
