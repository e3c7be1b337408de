"""One's own recent sign-ins."""

from functools import partial

from mailstore.accounts import receipts
from mailstore.accounts.credentials import Protocol as Protocol
from mailstore.accounts.sign_in import history
from mailstore.accounts.sign_in.history import Method as Method
from mailstore.accounts.sign_in.history import SignIn as SignIn
from mailstore.mail.storage.worker import AccountStore
from mailstore.service.access import Access
from mailstore.service.operations import reading, writing


@reading()
async def list_all(access: Access, store: AccountStore) -> list[SignIn]:
    access.require_session()
    return await history.sign_ins_of(store.engine, access.actor.account)


@writing()
async def end(access: Access, store: AccountStore, id: str, *, key: str | None = None) -> None:
    access.require_session()
    account = access.actor.account
    request = receipts.Request(account.id, key, ("end sign-in", id))
    with access.service.grants.changing(account.id):
        end = partial(history.end, store.engine, account, id)
        await receipts.delete_once(store.engine, request, end)
