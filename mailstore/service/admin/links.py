"""An admin's part in invitation and reset links. `service.sign_in.links` has their user's."""

from mailstore.accounts.sign_in import links
from mailstore.accounts.sign_in.links import Link as Link
from mailstore.accounts.sign_in.links import url_of as url_of
from mailstore.service.admin.admins import Admin


async def make(admin: Admin, reference: str, *, expires_at: int | None) -> tuple[str, Link]:
    admin.require_fresh()
    account = await admin.account(reference)
    made_by = admin.own.id if admin.own else None
    secret, link = await links.make(admin.engine, account, expires_at=expires_at, made_by=made_by)
    await admin.record("link.add", account.address, link.kind)
    return secret, link


async def pending(admin: Admin, reference: str) -> Link:
    return await links.pending(admin.engine, await admin.account(reference))


async def cancel(admin: Admin, reference: str) -> None:
    account = await admin.account(reference)
    await links.cancel(admin.engine, account.id)
    await admin.record("link.cancel", account.address)
