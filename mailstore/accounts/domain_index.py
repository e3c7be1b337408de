"""What each domain has: accounts, aliases, admins, groups, alias domains, and who forwards to it.

An entry is written before the thing that it names, and deleted after it. So a crash can leave an
entry too many but never one too few, and a reader holds each entry against the row that it names.
"""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import Literal, NamedTuple, TypeVar

from mailstore.accounts import domains, records
from mailstore.accounts.addresses import domain_of
from mailstore.accounts.model import Account
from mailstore.engines.port import Delete, Engine, Level, Put, Row
from mailstore.schema.tables.domains import DOMAIN_INDEX

K = TypeVar("K")
T = TypeVar("T")

Kind = Literal["account", "alias", "admin", "group", "alias domain", "heir", "forwarder"]

_BATCH = 1000
_AT_ONCE = 64


class Entry(NamedTuple):
    domain: str
    kind: Kind
    name: str  # an address, or the name of an alias domain; empty for the other kinds
    holder: str  # an account's id; empty for an alias domain


def entries_of(account: Account | None) -> set[Entry]:
    if account is None:
        return set()
    return {
        Entry(
            account.domain, "group" if account.is_group else "account", account.address, account.id
        ),
        *(Entry(domain_of(alias), "alias", alias, account.id) for alias in account.aliases),
        *(Entry(domain, "admin", "", account.id) for domain in account.administers),
        *(Entry(domain_of(to), "forwarder", "", account.id) for to in account.forward_to),
    }


def domains_with(entries: Iterable[Entry]) -> set[str]:
    """The domains that hold them. One that is only forwarded to may be anybody's."""
    return {entry.domain for entry in entries if entry.kind != "forwarder"}


def heir(domain: str, account_id: str) -> Entry:
    """The account to which the domain's catch-all is being moved."""
    return Entry(domain, "heir", "", account_id)


async def add(engine: Engine, entries: Iterable[Entry]) -> None:
    for domain, rows in _batches(entries):
        await engine.write(domain, [Put(DOMAIN_INDEX, rows)], level=Level.QUORUM)


async def discard(engine: Engine, entries: Iterable[Entry]) -> None:
    for domain, rows in _batches(entries):
        await engine.write(domain, [Delete(DOMAIN_INDEX, rows)], level=Level.QUORUM)


async def unchecked(
    engine: Engine, domain: str, kind: Kind, level: Level = Level.QUORUM
) -> list[Entry]:
    """In order of name. They are never too few."""
    rows = await engine.slice(DOMAIN_INDEX, domain, (kind,), level=level)
    return [Entry(domain, *row) for row in rows]


async def accounts(engine: Engine, domain: str, level: Level = Level.QUORUM) -> list[Account]:
    """In order of address."""
    return [account for _, account in await _held(engine, domain, "account", level)]


async def aliases(engine: Engine, domain: str, level: Level = Level.QUORUM) -> dict[str, Account]:
    """Each with its account, which may be of another domain. The catch-all is one of them."""
    return {entry.name: account for entry, account in await _held(engine, domain, "alias", level)}


async def admins(engine: Engine, domain: str) -> list[Account]:
    held = await _held(engine, domain, "admin", Level.QUORUM)
    return sorted((account for _, account in held), key=lambda account: account.address)


async def groups(engine: Engine, domain: str, level: Level = Level.QUORUM) -> list[Account]:
    """In order of address."""
    return [group for _, group in await _held(engine, domain, "group", level)]


async def forwarders(engine: Engine, domain: str) -> list[Account]:
    """The groups and accounts, of any domain, that pass mail on to one of its addresses."""
    return [account for _, account in await _held(engine, domain, "forwarder", Level.QUORUM)]


async def alias_domains(engine: Engine, domain: str) -> list[str]:
    entries = await unchecked(engine, domain, "alias domain")
    found = await for_each(entries, lambda entry: domains.get(engine, entry.name))
    return [each.name for each in found if each and each.alias_of == domain]


async def for_each(keys: Sequence[K], read: Callable[[K], Awaitable[T]]) -> list[T]:
    """A few at a time, so that a large domain does not crowd out other requests."""
    found: list[T] = []
    for start in range(0, len(keys), _AT_ONCE):
        found += await asyncio.gather(*map(read, keys[start : start + _AT_ONCE]))
    return found


async def _held(
    engine: Engine, domain: str, kind: Kind, level: Level
) -> list[tuple[Entry, Account]]:
    entries = await unchecked(engine, domain, kind)
    ids = list({entry.holder for entry in entries})
    found = await for_each(ids, lambda id: records.load(engine, id, level))
    live = [record.live for record in found if record and record.live]
    backed = {entry: account for account in live for entry in entries_of(account)}
    return [(entry, backed[entry]) for entry in entries if entry in backed]


def _batches(entries: Iterable[Entry]) -> list[tuple[str, list[Row]]]:
    rows: dict[str, list[Row]] = defaultdict(list)
    for domain, *key in entries:
        rows[domain].append(tuple(key))
    return [
        (domain, each[start : start + _BATCH])
        for domain, each in rows.items()
        for start in range(0, len(each), _BATCH)
    ]
