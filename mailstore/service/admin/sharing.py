"""Whom an admin lets into an account's mailbox."""

from mailstore.accounts import audit, receipts, shares
from mailstore.accounts.model import Account
from mailstore.accounts.shares import Rights, Share
from mailstore.engines.port import Engine
from mailstore.service import sharing
from mailstore.service.admin.admins import Admin


async def list_all(admin: Admin, reference: str) -> list[Share]:
    return await shares.given_by(admin.engine, (await admin.account(reference)).id)


async def share(
    admin: Admin, reference: str, delegate: str, rights: Rights, *, key: str | None = None
) -> Share:
    """With an account of the admin's domains, or with one that is a delegate already."""
    admin.require_fresh()

    async def make(_: receipts.Attempt) -> Share:
        engine, owner = admin.engine, await admin.account(reference)
        known = await sharing.delegate_named(engine, owner, delegate)
        made = await shares.grant(engine, owner, known or await admin.recipient(delegate), rights)
        await record(engine, admin.actor, owner, made.delegate, rights)
        return sharing.storable(made)

    request = admin.request(key, "share", reference, delegate, rights.value)
    return await receipts.once(admin.engine, request, make, Share)


async def unshare(admin: Admin, reference: str, delegate: str, *, key: str | None = None) -> None:
    async def end() -> None:
        owner = await admin.account(reference)
        former = await sharing.end_share(admin.engine, owner, delegate)
        await record(admin.engine, admin.actor, owner, former, None)

    request = admin.request(key, "unshare", reference, delegate)
    await receipts.delete_once(admin.engine, request, end)


async def record(
    engine: Engine, actor: audit.Actor, owner: Account, delegate: Account, rights: Rights | None
) -> None:
    """For the admins of the owner's domain, who can see its delegates in any case."""
    if rights is None:
        await audit.record(engine, actor, "share.remove", owner.address, delegate.address)
    else:
        detail = f"{delegate.address}, to {rights}"
        await audit.record(engine, actor, "share.set", owner.address, detail)
