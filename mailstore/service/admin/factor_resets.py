"""Letting a user back in who has lost every second factor."""

from mailstore.accounts.factors import enrolment
from mailstore.accounts.model import Account
from mailstore.service.admin import administration
from mailstore.service.admin.admins import Admin


async def reset(admin: Admin, reference: str, *, key: str | None = None) -> None:
    admin.require_fresh()

    async def change(account: Account) -> Account:
        account = await enrolment.reset(admin.engine, account.id)
        await admin.record("factors.reset", account.address)
        return account

    request = admin.request(key, "reset factors", reference)
    await administration.change_once(admin, request, reference, change)
