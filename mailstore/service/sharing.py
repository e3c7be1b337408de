"""Whom an owner lets into their mailbox. `mailboxes` is the delegate's side."""

from dataclasses import replace

from mailstore.accounts import directory, receipts, shares
from mailstore.accounts.addresses import canonical
from mailstore.accounts.model import Account, is_id
from mailstore.accounts.shares import Rights
from mailstore.accounts.shares import Share as Share
from mailstore.engines.port import Engine
from mailstore.errors import NotFound
from mailstore.mail.storage.worker import AccountStore
from mailstore.service.access import Access
from mailstore.service.operations import reading, writing
from mailstore.service.sign_in import freshness


@reading()
async def list_all(access: Access, store: AccountStore) -> list[Share]:
    access.require_session()
    return await shares.given_by(store.engine, store.account)


@writing()
async def share(
    access: Access, store: AccountStore, reference: str, rights: Rights, *, key: str | None = None
) -> Share:
    """With an account of one's own domain, or with one that is a delegate already."""
    await freshness.require(access)
    engine, owner = store.engine, access.account

    async def make(_: receipts.Attempt) -> Share:
        known = await delegate_named(engine, owner, reference)
        delegate = known or await _colleague(engine, owner, reference)
        return storable(await shares.grant(engine, owner, delegate, rights))

    request = receipts.Request(owner.id, key, ("share", reference, rights.value))
    return await receipts.once(engine, request, make, Share)


@writing()
async def unshare(
    access: Access, store: AccountStore, reference: str, *, key: str | None = None
) -> None:
    """It never asks again who you are, so that nothing stands in the way of shutting one out."""
    access.require_session()

    async def end() -> None:
        await end_share(store.engine, access.account, reference)

    request = receipts.Request(store.account, key, ("unshare", reference))
    await receipts.delete_once(store.engine, request, end)


async def end_share(engine: Engine, owner: Account, reference: str) -> Account:
    """Gives the former delegate."""
    delegate = await delegate_named(engine, owner, reference)
    if delegate is None:
        raise NotFound(f"{owner.address} is not shared with that account.")
    await shares.revoke(engine, owner.id, delegate.id)
    return delegate


async def delegate_named(engine: Engine, owner: Account, reference: str) -> Account | None:
    """It looks only among the owner's delegates, and so tells nothing of any other account."""
    name = await _spelled(engine, reference)
    delegates = (each.delegate for each in await shares.given_by(engine, owner.id))
    return next((each for each in delegates if name in (each.id, *each.addresses)), None)


def storable(made: Share) -> Share:
    """For a receipt."""
    return replace(made, delegate=made.delegate.without_secrets())


async def _colleague(engine: Engine, owner: Account, reference: str) -> Account:
    """Another domain's account is refused exactly as one that does not exist."""
    name = await _spelled(engine, reference)
    found = await (directory.get if is_id(name) else directory.holder)(engine, name)
    if found is None or found.domain != owner.domain:
        raise NotFound(f"There is no such account in {owner.domain}.")
    return found


async def _spelled(engine: Engine, reference: str) -> str:
    if is_id(reference):
        return reference
    return await directory.unmirrored(engine, canonical(reference))
