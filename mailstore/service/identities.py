"""The addresses that an account has through alias domains."""

from mailstore.accounts import directory
from mailstore.accounts.model import Account, Scope
from mailstore.mail.storage.worker import AccountStore
from mailstore.service.access import Access
from mailstore.service.operations import reading


@reading(Scope.READ, shared=True)
async def mirrored(access: Access, store: AccountStore, account: Account) -> list[str]:
    """`account` is the caller's own, as it has just been read."""
    return await directory.mirrored(store.engine, account, store.level)
