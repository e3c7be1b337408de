"""Checking a password that came over the network, and the limits on guessing one.

A try is charged to three allowances before the password is looked at, so guesses sent at once are
all counted, and the charge is given back if it was right. Nothing here depends on whether the
address has an account: not the limits, not the answer, not the time.
"""

import asyncio
import hashlib
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from ipaddress import IPv6Address, IPv6Network, ip_address
from weakref import WeakValueDictionary

from mailstore.accounts import claims, directory, factor_policy, limits, records, tokens
from mailstore.accounts.addresses import canonical, domain_of
from mailstore.accounts.hashes.foreign_hashes import is_foreign
from mailstore.accounts.hashes.passwords import upgrade_hash, verify_password
from mailstore.accounts.limits import Allowance
from mailstore.accounts.model import SESSION_LIFETIME, Account, new_id
from mailstore.engines.port import Engine, Level, Put
from mailstore.errors import InvalidRequest, RateLimited, StoreError
from mailstore.retrying import Backoff
from mailstore.schema.tables.accounts import FAMILIAR_CLIENTS

WINDOW = 300


def _failures(name: str, limit: int, where: str) -> Allowance:
    refusal = f"Too many failed sign-ins {where}: the limit is {limit} in {WINDOW // 60} minutes."
    return Allowance(name=name, limit=limit, window=WINDOW, refusal=refusal)


# One stranger meets the first limit long before the last, and so locks out nobody else.
BY_BOTH = _failures("sign-in by address and client", 10, "to this address from here")
BY_CLIENT = _failures("sign-in by client", 100, "from here")
BY_ADDRESS = _failures("sign-in by address", 50, "to this address")

# A client's tries take turns on a worker. Else a burst of right passwords would use up the
# allowance before any was given back, and one client could keep every hashing thread busy.
_turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()


async def check_password(
    engine: Engine,
    address: str,
    password: str,
    *,
    client: str,
    is_repeat: bool = False,
    alone: bool = False,
) -> Account | None:
    """The account, if that is its password. `client` is the caller's network address.

    A repeat of a wrong try is no new guess. It counts only against its client, for the hashing.
    `alone` says that no second step can follow. Where one is needed, every password is then wrong,
    so that a mail app's sign-in cannot be used to test guesses.
    """
    try:
        address = canonical(address)
    except InvalidRequest:
        return None
    network = network_of(client)
    async with _turns.setdefault(network, asyncio.Lock()):
        charges = [(BY_BOTH, subject(address, network)), (BY_CLIENT, subject(network))]
        await _take_all(engine, charges)
        account = await _look_up(engine, address)
        try:
            await limits.take(engine, BY_ADDRESS, subject(address))
            charges.append((BY_ADDRESS, subject(address)))
        except RateLimited:
            # Many strangers together must not lock people out where they have signed in before.
            if not await _is_familiar(engine, account, network):
                await _give_back_all(engine, charges)
                raise
        if alone and not await _opens_alone(engine, account, address):
            account = None
        if not await verify_password(account.password_hash if account else None, password):
            if is_repeat:
                await _give_back_all(engine, [each for each in charges if each[0] is not BY_CLIENT])
            return None
        await _give_back_all(engine, charges)
        if account and is_foreign(account.password_hash or ""):
            return await _upgraded(engine, account, password)
        return account


@asynccontextmanager
async def limited(
    engine: Engine, address: str, client: str, more: Sequence[tuple[Allowance, str]] = ()
) -> AsyncIterator[None]:
    """Goes around a try at another proof than a password. The try counts if the block raises.

    The limit for the address is left out, lest strangers who guess at the password use it up.
    """
    network = network_of(client)
    charges = [(BY_BOTH, subject(address, network)), (BY_CLIENT, subject(network)), *more]
    await _take_all(engine, charges)
    yield
    await _give_back_all(engine, charges)


async def _opens_alone(engine: Engine, account: Account | None, address: str) -> bool:
    """One read, whatever the answer."""
    is_required = await factor_policy.is_required(
        engine, account.domain if account else domain_of(address)
    )
    return account is not None and not (account.factors or is_required)


async def _upgraded(engine: Engine, account: Account, password: str) -> Account | None:
    """Replaces the foreign hash that `password` has just matched by one of our own."""
    own, backoff = await upgrade_hash(account.password_hash or "", password), Backoff()
    while (record := await records.load(engine, account.id, Level.SERIAL)) and record.live:
        stored = record.live.password_hash
        if stored != account.password_hash:  # another sign-in came first, or a new password
            account = record.live
            if not await verify_password(stored, password):
                return None
            if not is_foreign(stored or ""):
                return account
            own = await upgrade_hash(stored or "", password)
        if await records.save(engine, record, upgraded := replace(record.live, password_hash=own)):
            return upgraded
        await backoff.lost()
    return None


async def note_familiar(engine: Engine, account: Account, client: str) -> None:
    """Does for a mail app, which opens no session, what a session does: see `_is_familiar`."""
    row = (_familiar(account, network_of(client)), int(time.time()))
    with suppress(StoreError):
        put = Put(FAMILIAR_CLIENTS, [row], ttl=SESSION_LIFETIME)
        await engine.write(account.id, [put], level=Level.QUORUM)


async def _look_up(engine: Engine, address: str) -> Account | None:
    """Two reads, whether the address is known or not."""
    claim = await claims.load(engine, address)
    account = await directory.get(engine, claim.account_id if claim else new_id())
    return account if account and address in account.addresses else None


async def _is_familiar(engine: Engine, account: Account | None, network: str) -> bool:
    """Whether the present password has lately been given from there."""
    if account is None:
        return False
    key = (_familiar(account, network),)
    if await engine.get(FAMILIAR_CLIENTS, account.id, key, level=Level.QUORUM):
        return True
    held = await tokens.tokens_of(engine, account)
    return any(token.client and network_of(token.client) == network for token in held)


def _familiar(account: Account, network: str) -> str:
    return subject(account.password_hash or "", network)


async def _take_all(engine: Engine, charges: list[tuple[Allowance, str]]) -> None:
    for taken, charge in enumerate(charges):
        try:
            await limits.take(engine, *charge)
        except RateLimited:
            await _give_back_all(engine, charges[:taken])
            raise


async def _give_back_all(engine: Engine, charges: list[tuple[Allowance, str]]) -> None:
    await asyncio.gather(*(limits.give_back(engine, *charge) for charge in charges))


def network_of(client: str) -> str:
    """One IPv6 client has a whole /64 to choose its address from."""
    try:
        address = ip_address(client)
    except ValueError:
        return client
    if isinstance(address, IPv6Address):
        return str(address.ipv4_mapped or IPv6Network((int(address), 64), strict=False))
    return client


def subject(*parts: str) -> str:
    """Hashed, so that the store keeps no readable note of who tried what."""
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()
