"""One's own app passwords."""

from functools import partial

from mailstore.accounts import factor_policy, receipts
from mailstore.accounts.sign_in import app_passwords
from mailstore.accounts.sign_in.app_passwords import AppPasswordInfo as AppPasswordInfo
from mailstore.engines.fallback import falling_back
from mailstore.mail.storage.worker import AccountStore
from mailstore.service.access import Access
from mailstore.service.operations import reading, writing
from mailstore.service.sign_in import freshness


@reading()
async def list_all(access: Access, store: AccountStore) -> list[AppPasswordInfo]:
    access.require_session()
    return await app_passwords.app_passwords_of(store.engine, access.actor.account)


@writing()
async def make(
    access: Access, store: AccountStore, *, name: str, key: str | None = None
) -> tuple[str, AppPasswordInfo]:
    """It outlives the session that makes it, and ends with the present password."""
    session = await freshness.require(access)
    return await app_passwords.make_once(
        store.engine, access.actor.account, name=name, session_secret=session.secret, key=key
    )


@writing()
async def revoke(access: Access, store: AccountStore, id: str, *, key: str | None = None) -> None:
    access.require_session()
    account = access.actor.account
    request = receipts.Request(account.id, key, ("revoke app password", id))
    with access.service.grants.changing(account.id):
        revoke = partial(app_passwords.revoke, store.engine, account, id)
        await receipts.delete_once(store.engine, request, revoke)


async def are_needed(access: Access) -> bool:
    """Whether a mail app would be refused with the password of whoever has signed in."""
    account = access.actor.account
    engine = falling_back(access.service.worker.engine, access.consistency.reads)
    return not (account.password_hash and await factor_policy.password_suffices(engine, account))
