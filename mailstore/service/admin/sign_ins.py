"""An account's app passwords and recent sign-ins, for an admin who looks into a break-in."""

from mailstore.accounts.model import Account
from mailstore.accounts.sign_in import app_passwords, history
from mailstore.accounts.sign_in.app_passwords import AppPasswordInfo
from mailstore.accounts.sign_in.history import SignIn
from mailstore.service.admin.administration import delete_once
from mailstore.service.admin.admins import Admin


async def list_app_passwords(admin: Admin, reference: str) -> list[AppPasswordInfo]:
    return await app_passwords.app_passwords_of(admin.engine, await admin.account(reference))


async def revoke_app_password(
    admin: Admin, reference: str, id: str, *, key: str | None = None
) -> None:
    async def revoke(account: Account) -> None:
        await app_passwords.revoke(admin.engine, account, id)
        await admin.record("token.revoke", account.address, f"app password {id}")

    request = admin.request(key, "revoke app password", reference, id)
    await delete_once(admin, request, reference, revoke)


async def list_sign_ins(admin: Admin, reference: str) -> list[SignIn]:
    return await history.sign_ins_of(admin.engine, await admin.account(reference))


async def end_sign_in(admin: Admin, reference: str, id: str, *, key: str | None = None) -> None:
    async def end(account: Account) -> None:
        await history.end(admin.engine, account, id)
        await admin.record("token.revoke", account.address, f"sign-in {id}")

    await delete_once(admin, admin.request(key, "end sign-in", reference, id), reference, end)
