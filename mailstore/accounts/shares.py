"""Letting one account, the *delegate*, into the mailbox of another, its *owner*.

The owner's row in `shares` alone gives the right. It changes by compare-and-set, so no clock can
make a grant outlast the revocation that followed it. The delegate's row in `share_index` only says
where to look: it is written before the share, deleted after it, and checked by whoever reads it.
"""

import asyncio
import time
from dataclasses import dataclass
from enum import StrEnum

from mailstore.accounts import custody, directory, identity_providers
from mailstore.accounts.credentials import announce_revocation
from mailstore.accounts.model import ALL_SCOPES, Account, Scope
from mailstore.engines.fallback import falling_back
from mailstore.engines.port import Delete, Engine, Level, Put, Row
from mailstore.errors import InvalidRequest, TooLarge, Unavailable
from mailstore.retrying import Backoff
from mailstore.schema.tables.shares import SHARE_INDEX, SHARES

ShareRow = tuple[str, str, str]  # the addresses of owner and delegate, and the rights

MAX_DELEGATES = 100  # of one mailbox
MAX_MAILBOXES = 100  # that are shared with one account


class Rights(StrEnum):
    READ = "read"
    ORGANISE = "organise"
    SEND = "send"

    @property
    def scopes(self) -> frozenset[Scope]:
        return _SCOPES[self]


_SCOPES = {
    Rights.READ: frozenset({Scope.READ}),
    Rights.ORGANISE: ALL_SCOPES - {Scope.SEND},
    Rights.SEND: ALL_SCOPES,
}


@dataclass(frozen=True, slots=True)
class Delegation:
    """Names a share, whatever its rights are."""

    account_id: str  # the owner's, under which its end is announced
    delegate_id: str


@dataclass(frozen=True, slots=True)
class Share:
    """As its owner sees it."""

    delegate: Account
    rights: Rights
    created_at: int


@dataclass(frozen=True, slots=True)
class SharedMailbox:
    """A share as its delegate sees it."""

    account: Account
    rights: Rights


async def grant(engine: Engine, owner: Account, delegate: Account, rights: Rights) -> Share:
    """Makes the share, or gives it other rights."""
    _check_pair(owner, delegate)
    key, backoff = (delegate.id,), Backoff()
    while True:
        row = await engine.get(SHARES, owner.id, key, level=Level.SERIAL)
        if row is None:
            await _require_room(engine, owner, delegate)
            await _require_trusted(engine, owner, delegate)
        await _list(engine, owner.id, delegate.id)
        created_at = row[2] if row else int(time.time())
        if await engine.compare_and_set(
            SHARES,
            owner.id,
            key,
            expected={"rights": row[1]} if row else None,
            values={"rights": rights.value, "created_at": created_at},
            level=Level.QUORUM,
        ):
            await _list(engine, owner.id, delegate.id)  # a revocation may have just taken it out
            return Share(delegate, rights, created_at)
        await backoff.lost()


async def revoke(engine: Engine, owner_id: str, delegate_id: str) -> bool:
    """Whether there was a share."""
    key, backoff, was_shared = (delegate_id,), Backoff(), False
    while row := await engine.get(SHARES, owner_id, key, level=Level.SERIAL):
        was_shared = True
        if await engine.compare_and_set(
            SHARES, owner_id, key, expected={"rights": row[1]}, values=None, level=Level.QUORUM
        ):
            break
        await backoff.lost()
    await announce_revocation(engine, owner_id)
    await engine.write(delegate_id, [Delete(SHARE_INDEX, [(owner_id,)])], level=Level.QUORUM)
    if await engine.get(SHARES, owner_id, key, level=Level.SERIAL):  # it has been granted again
        await _list(engine, owner_id, delegate_id)
    return was_shared


async def revoke_all(engine: Engine, account_id: str) -> None:
    """Those from and to an account that has ended, for the rows that the other sides hold."""
    for delegate_id, *_ in await engine.slice(SHARES, account_id, level=Level.QUORUM):
        await revoke(engine, account_id, delegate_id)
    for (owner_id,) in await engine.slice(SHARE_INDEX, account_id, level=Level.QUORUM):
        await revoke(engine, owner_id, account_id)


async def mailbox_of(
    engine: Engine, delegation: Delegation, lowest: Level = Level.QUORUM
) -> SharedMailbox | None:
    """None once the share or its owner has ended, and while the owner is suspended.

    Custody is checked here too, since a grant can pass a change to either account on its way.
    """
    engine, owner_id = falling_back(engine, lowest), delegation.account_id
    row, owner, delegate = await asyncio.gather(
        engine.get(SHARES, owner_id, (delegation.delegate_id,), level=Level.QUORUM),
        directory.get(engine, owner_id),
        directory.get(engine, delegation.delegate_id),
    )
    if row and owner and delegate and not owner.suspended and custody.is_trusted(delegate, owner):
        return SharedMailbox(owner, Rights(row[1]))
    return None


async def mailboxes_of(
    engine: Engine, delegate_id: str, lowest: Level = Level.QUORUM
) -> list[SharedMailbox]:
    """Those that the delegate can open, by address."""
    listed = await _listed(engine, delegate_id, lowest)
    found = await asyncio.gather(
        *(mailbox_of(engine, Delegation(owner_id, delegate_id), lowest) for (owner_id,) in listed)
    )
    return sorted(filter(None, found), key=lambda mailbox: mailbox.account.address)


async def given_to(engine: Engine, delegate_id: str) -> list[SharedMailbox]:
    """As `mailboxes_of`, with those whose owner is suspended."""
    found = [
        SharedMailbox(owner, Rights(row[1]))
        for (owner_id,) in await _listed(engine, delegate_id, Level.QUORUM)
        if (row := await engine.get(SHARES, owner_id, (delegate_id,), level=Level.QUORUM))
        if (owner := await directory.get(engine, owner_id))
    ]
    return sorted(found, key=lambda mailbox: mailbox.account.address)


async def reach_of(engine: Engine, account: Account) -> set[str]:
    """The domains that one gets into by signing in as the account, with what is shared with it."""
    shared = await given_to(engine, account.id)
    return account.domains.union(*(each.account.domains for each in shared))


async def given_by(engine: Engine, owner_id: str) -> list[Share]:
    """By the delegate's address."""
    rows = await engine.slice(SHARES, owner_id, level=Level.QUORUM)
    delegates = await asyncio.gather(*(directory.get(engine, row[0]) for row in rows))
    found = [
        Share(delegate, Rights(rights), created_at)
        for delegate, (_, rights, created_at) in zip(delegates, rows, strict=True)
        if delegate
    ]
    return sorted(found, key=lambda share: share.delegate.address)


def _check_pair(owner: Account, delegate: Account) -> None:
    if owner.id == delegate.id:
        raise InvalidRequest(f"{owner.address} cannot be shared with itself.")
    if owner.is_group:
        raise InvalidRequest(f"{owner.address} is a group, which keeps no mail to share.")
    if delegate.is_group:
        raise InvalidRequest(f"{delegate.address} is a group. Share with each of its members.")


async def _require_room(engine: Engine, owner: Account, delegate: Account) -> None:
    """Grants that are made at one moment may pass a limit by their number."""
    if len(await given_by(engine, owner.id)) >= MAX_DELEGATES:
        raise TooLarge(f"A mailbox may be shared with at most {MAX_DELEGATES} accounts.")
    if len(await given_to(engine, delegate.id)) >= MAX_MAILBOXES:
        raise TooLarge(f"At most {MAX_MAILBOXES} mailboxes may be shared with one account.")


async def require_trusted_delegates(engine: Engine, owner: Account) -> None:
    """For an account as it would be once it has gained a domain."""
    for share in await given_by(engine, owner.id):
        try:
            await _require_trusted(engine, owner, share.delegate)
        except InvalidRequest as error:
            raise InvalidRequest(
                f"{owner.address} is shared with {share.delegate.address}, and after this change "
                f"that share would be refused. End the share, or mend its cause: {error}"
            ) from None


async def _require_trusted(engine: Engine, owner: Account, delegate: Account) -> None:
    await _require_trusted_provider(engine, owner, delegate)
    custody.require_trusted(delegate, owner)


async def _require_trusted_provider(engine: Engine, owner: Account, delegate: Account) -> None:
    """The share would lock the delegate out, yet be open to the provider's earlier sessions."""
    provider = await identity_providers.get(engine, delegate.domain)
    if provider and not provider.may_reach(owner.domains):
        raise InvalidRequest(
            f"A domain's admin set the single sign-on of {delegate.domain}, and {owner.address} "
            "reaches beyond that domain. The operator must set the provider before this share."
        )


async def _list(engine: Engine, owner_id: str, delegate_id: str) -> None:
    await engine.write(delegate_id, [Put(SHARE_INDEX, [(owner_id,)])], level=Level.QUORUM)


async def _listed(engine: Engine, delegate_id: str, lowest: Level) -> list[Row]:
    try:
        return await engine.slice(SHARE_INDEX, delegate_id, level=Level.QUORUM)
    except Unavailable:
        if not engine.replicas.is_below_quorum(lowest):
            raise
        return await engine.slice(SHARE_INDEX, delegate_id, level=lowest)
