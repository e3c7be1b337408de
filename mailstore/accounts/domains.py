"""A domain's row, which changes only by compare-and-set on its revision.

`hosting` has the changes that also touch the domain's accounts.
"""

import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from mailstore.accounts.addresses import canonical_domain
from mailstore.accounts.model import Domain
from mailstore.engines.port import Engine, Level, Row, Value
from mailstore.errors import InvalidRequest, NotFound
from mailstore.retrying import Backoff
from mailstore.schema.tables.domains import DOMAINS

_AMOUNTS = ("default_quota", "max_accounts", "max_aliases", "total_quota", "daily_recipients")
_NONE = -1


@dataclass(frozen=True, slots=True)
class DomainRecord:
    domain: Domain
    revision: str
    turn: str  # the id of the account that last had its turn at the limits; see `domain_limits`


async def get(engine: Engine, name: str) -> Domain | None:
    """By its canonical name."""
    record = await load(engine, name, Level.QUORUM)
    return record.domain if record else None


async def find(engine: Engine, name: str) -> Domain:
    """The domain that an operator means."""
    name = canonical_domain(name)
    if domain := await get(engine, name):
        return domain
    raise NotFound(f"There is no domain {name}. To make it: mailstore domain add {name}")


async def is_hosted(engine: Engine, name: str) -> bool:
    """Whether mail for the domain of this canonical name ends here. An alias domain's does."""
    domain = await get(engine, name)
    return domain is not None and domain.confirmed


async def all_domains(engine: Engine) -> list[Domain]:
    """By name."""
    rows = engine.scan(DOMAINS, level=Level.QUORUM)
    found = [_record(name, row).domain async for name, row in rows]
    return sorted(found, key=lambda domain: domain.name)


async def require_addresses(engine: Engine, name: str) -> Domain:
    """A domain in which an address can be given."""
    domain = await get(engine, name)
    if domain is None or not domain.confirmed:
        raise InvalidRequest(
            f"{name} is not hosted here. If its mail comes here: mailstore domain add {name}"
        )
    return _with_addresses(domain)


async def host_addresses(engine: Engine, name: str) -> Domain:
    """As `require_addresses`, but the domain is made or confirmed if need be."""
    domain = await get(engine, name) or await create(engine, blank(name))
    if not domain.confirmed:
        domain = await change(engine, name, lambda domain: replace(domain, confirmed=True))
    return _with_addresses(domain)


async def restore(engine: Engine, name: str) -> None:
    """After a domain has gained something: it may have been removed, as empty, a moment before."""
    if await get(engine, name) is None:
        await create(engine, blank(name))


def blank(name: str) -> Domain:
    return Domain(name=name, created_at=int(time.time()))


async def create(engine: Engine, domain: Domain) -> Domain:
    """Gives the domain that has the name afterwards, which may have been there before."""
    backoff = Backoff()
    while not await _swap(engine, None, domain, turn=""):
        if record := await load(engine, domain.name):
            return record.domain
        await backoff.lost()
    return domain


async def change(engine: Engine, name: str, change: Callable[[Domain], Domain]) -> Domain:
    backoff = Backoff()
    while record := await load(engine, name):
        domain = change(record.domain)
        if domain == record.domain or await _swap(engine, record, domain, record.turn):
            return domain
        await backoff.lost()
    raise NotFound(f"There is no domain {name}.")


async def give_turn(engine: Engine, record: DomainRecord, account_id: str) -> bool:
    return await _swap(engine, record, record.domain, account_id)


async def delete(engine: Engine, name: str) -> None:
    backoff = Backoff()
    while record := await load(engine, name):
        expected = {"revision": record.revision}
        if await engine.compare_and_set(
            DOMAINS, name, expected=expected, values=None, level=Level.QUORUM
        ):
            return
        await backoff.lost()


async def load(engine: Engine, name: str, level: Level = Level.SERIAL) -> DomainRecord | None:
    row = await engine.get(DOMAINS, name, level=level)
    return _record(name, row) if row else None


def _with_addresses(domain: Domain) -> Domain:
    if domain.alias_of:
        raise InvalidRequest(
            f"{domain.name} is an alias of {domain.alias_of}, and has no addresses of its own."
        )
    return domain


async def _swap(engine: Engine, old: DomainRecord | None, domain: Domain, turn: str) -> bool:
    amounts = {name: getattr(domain, name) for name in _AMOUNTS}
    values: dict[str, Value] = {
        "revision": secrets.token_hex(8),
        "turn": turn,
        "alias_of": domain.alias_of or "",
        "confirmed": domain.confirmed,
        **{name: _NONE if amount is None else amount for name, amount in amounts.items()},
        "created_at": domain.created_at,
        "requires_second_factor": domain.requires_second_factor,
    }
    expected = {"revision": old.revision} if old else None
    return await engine.compare_and_set(
        DOMAINS, domain.name, expected=expected, values=values, level=Level.QUORUM
    )


def _record(name: str, row: Row) -> DomainRecord:
    revision, turn, alias_of, confirmed, *amounts, created_at, requires_second_factor = row
    domain = Domain(
        name=name,
        alias_of=alias_of or None,
        confirmed=confirmed,
        created_at=created_at,
        requires_second_factor=bool(requires_second_factor),
        **{key: None if n == _NONE else n for key, n in zip(_AMOUNTS, amounts, strict=True)},
    )
    return DomainRecord(domain, revision, turn)
