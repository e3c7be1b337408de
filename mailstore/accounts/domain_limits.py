"""Keeping a domain within its limits, with no transaction over its accounts.

A change that takes more of something that is limited

1. reads its account's row, and writes its entries in `domain_index`,
2. gives a new revision to the account that had the domain's last *turn*, and takes the turn,
3. counts what the others have, and
4. saves its account, by compare-and-set on the revision read in step 1.

After step 2 every earlier change has either been saved, and is counted, or never will be. A rival
that takes the turn later makes step 4 fail. No clock is trusted, and a crash reserves nothing.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from weakref import WeakValueDictionary

from mailstore.accounts import domain_index, domains, records
from mailstore.accounts.model import Account, Domain
from mailstore.engines.port import Engine, Level
from mailstore.errors import InvalidRequest, TooLarge
from mailstore.retrying import Backoff

# A process's own changes queue for a domain's turn. Else they would keep spoiling each other's.
_queues: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()


async def touched(engine: Engine, before: Account | None, after: Account) -> list[str]:
    """The domains of which the change takes more, in something that they limit."""
    gained = domain_index.entries_of(after) - domain_index.entries_of(before)
    names = domain_index.domains_with(gained)
    if _takes_quota(before, after, after.domain):
        names.add(after.domain)
    found = [await domains.get(engine, name) for name in sorted(names)]
    return [domain.name for domain in found if domain and _is_limited(domain)]


@asynccontextmanager
async def queueing(names: list[str]) -> AsyncIterator[None]:
    async with AsyncExitStack() as stack:
        for name in names:
            await stack.enter_async_context(_queues.setdefault(name, asyncio.Lock()))
        yield


async def admit(engine: Engine, name: str, before: Account | None, after: Account) -> None:
    """Steps 2 and 3. What takes no more passes, even in a domain that is over a limit."""
    domain = await _take_turn(engine, name, after.id)
    if domain.max_accounts is not None and _enters(before, after, name):
        await _admit_account(engine, name, domain.max_accounts)
    if domain.total_quota is not None and _takes_quota(before, after, name):
        await _admit_quota(engine, after, domain.total_quota)
    if domain.max_aliases is not None and _aliases_in(after, name) > _aliases_in(before, name):
        await _admit_aliases(engine, name, domain.max_aliases, after)


async def _take_turn(engine: Engine, name: str, account_id: str) -> Domain:
    backoff = Backoff()
    while record := await domains.load(engine, name):
        if record.turn not in ("", account_id):
            await records.fence(engine, record.turn)
        if await domains.give_turn(engine, record, account_id):
            return record.domain
        await backoff.lost()
    raise InvalidRequest(f"{name} has just been removed.")


async def _admit_account(engine: Engine, name: str, most: int) -> None:
    if len(await domain_index.unchecked(engine, name, "account")) <= most:
        return
    if len(await domain_index.accounts(engine, name, Level.SERIAL)) >= most:
        raise TooLarge(f"{name} has reached its limit of {most:,} accounts.")


async def _admit_quota(engine: Engine, account: Account, total: int) -> None:
    name = account.domain
    if account.quota is None:
        raise InvalidRequest(f"{name} has a total quota, so each of its accounts needs a quota.")
    others = await domain_index.accounts(engine, name, Level.SERIAL)
    left = total - sum(other.quota or 0 for other in others if other.id != account.id)
    if account.quota > left:
        raise TooLarge(f"{name} has {max(left, 0):,} bytes of its total quota left for this.")


async def _admit_aliases(engine: Engine, name: str, most: int, account: Account) -> None:
    aliases = await domain_index.aliases(engine, name, Level.SERIAL)
    holders = [*aliases.values(), *await domain_index.groups(engine, name, Level.SERIAL)]
    if sum(holder.id != account.id for holder in holders) + _aliases_in(account, name) > most:
        raise TooLarge(f"{name} has reached its limit of {most:,} aliases and groups.")


def _is_limited(domain: Domain) -> bool:
    return (domain.max_accounts, domain.max_aliases, domain.total_quota) != (None, None, None)


def _is_in(account: Account | None, name: str) -> bool:
    return account is not None and account.domain == name and not account.is_group


def _enters(before: Account | None, after: Account, name: str) -> bool:
    return _is_in(after, name) and not _is_in(before, name)


def _takes_quota(before: Account | None, after: Account, name: str) -> bool:
    if not (before and _is_in(before, name) and _is_in(after, name)):
        return _enters(before, after, name)
    return before.quota is not None and (after.quota is None or after.quota > before.quota)


def _aliases_in(account: Account | None, name: str) -> int:
    entries = domain_index.entries_of(account)
    return sum(each.domain == name and each.kind in ("alias", "group") for each in entries)
