"""How an address comes to belong to one account, with no transaction over two partitions.

An account has an address when its own row lists it. The *claim*, a row keyed by the address, finds
the account and keeps others out. To gain an address, an account

1. reads its row,
2. makes the claim, which must be absent, and
3. lists the address, by compare-and-set on the revision read in step 1.

A crash after step 2 leaves a claim that the account does not back. Anyone may clear that, but first
gives the account's row a new revision, so that a claimant that was only slow fails in step 3. No
clock is trusted, and an address is never listed twice.
"""

import asyncio
import secrets
from dataclasses import dataclass

from mailstore.accounts import records
from mailstore.engines.port import Engine, Level
from mailstore.errors import Conflict
from mailstore.retrying import Backoff
from mailstore.schema.tables.accounts import ADDRESS_CLAIMS

# Seconds that another's claim is given to finish. Without it, rivals could clear each other's
# claims in turn.
_PATIENCE = 0.2


@dataclass(frozen=True, slots=True)
class Claim:
    address: str
    account_id: str
    nonce: str


async def load(engine: Engine, address: str, level: Level = Level.QUORUM) -> Claim | None:
    row = await engine.get(ADDRESS_CLAIMS, address, level=level)
    return Claim(address, *row) if row else None


async def make(engine: Engine, address: str, account_id: str) -> bool:
    """Step 2. False: start again from step 1. `Conflict`: another account has the address."""
    nonce = secrets.token_hex(8)
    values = {"account": account_id, "nonce": nonce}
    if await engine.compare_and_set(
        ADDRESS_CLAIMS, address, expected=None, values=values, level=Level.QUORUM
    ):
        return True
    if claim := await load(engine, address, Level.SERIAL):
        if claim.nonce == nonce:  # the driver sent it twice, and the first one won
            return True
        if claim.account_id != account_id:
            await _refuse_if_backed(engine, claim)
            await asyncio.sleep(_PATIENCE)
        await _clear(engine, claim)
    return False


async def release(engine: Engine, address: str, account_id: str) -> None:
    """Deletes the account's claim to an address that it no longer lists."""
    claim = await load(engine, address, Level.SERIAL)
    if claim and claim.account_id == account_id:
        await _clear(engine, claim)


async def drop(engine: Engine, address: str, account_id: str) -> None:
    """Deletes the claim of an account that has ended, listed or not."""
    await engine.compare_and_set(
        ADDRESS_CLAIMS, address, expected={"account": account_id}, values=None, level=Level.QUORUM
    )


async def _refuse_if_backed(engine: Engine, claim: Claim) -> None:
    holder = await records.load(engine, claim.account_id, Level.SERIAL)
    if not (holder and holder.account and holder.lists(claim.address)):
        return
    owner = holder.account.address
    if holder.removed:
        raise Conflict(f"{owner} is being removed. To finish: mailstore account remove {owner}")
    if owner == claim.address:
        raise Conflict(f"There is already an account {owner}.")
    raise Conflict(f"{claim.address} is already an alias of {owner}.")


async def _clear(engine: Engine, claim: Claim) -> None:
    """Deletes a claim, unless its account backs it."""
    backoff = Backoff()
    while holder := await records.load(engine, claim.account_id, Level.SERIAL):
        if holder.lists(claim.address):
            return
        if await records.revise(engine, holder):
            break
        await backoff.lost()
    await engine.compare_and_set(
        ADDRESS_CLAIMS,
        claim.address,
        expected={"nonce": claim.nonce},
        values=None,
        level=Level.QUORUM,
    )
