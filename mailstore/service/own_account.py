"""One's own account: its settings, its password and its tokens."""

import asyncio
from collections.abc import Iterable
from typing import cast

from mailstore.accounts import directory, lifecycle, tokens
from mailstore.accounts.model import Account, AccountSettings, Scope, Token
from mailstore.accounts.signing_in import check_password
from mailstore.engines.fallback import falling_back
from mailstore.errors import Forbidden, Unauthorized
from mailstore.mail.model.values import Head
from mailstore.mail.storage import heads
from mailstore.mail.storage.worker import AccountStore
from mailstore.service.access import Access
from mailstore.service.operations import reading, writing


@reading(Scope.READ)
async def describe(access: Access, store: AccountStore) -> tuple[Account, Head]:
    """From the store, so that a change made through another worker shows at once."""
    account, head = await asyncio.gather(
        directory.get(falling_back(store.engine, store.level), store.account), heads.current(store)
    )
    if account is None:
        raise Unauthorized("This account was removed.")
    return account, head


@writing(Scope.MODIFY)
async def personalise(
    access: Access, store: AccountStore, *, name: str | None, signature: str | None
) -> tuple[Account | AccountSettings, Head]:
    """None leaves a setting as it is. Without the right to read, only those set come back."""
    head, settings = await heads.current(store), AccountSettings()
    if name is not None:
        settings["name"] = name
    if signature is not None:
        settings["signature"] = signature
    with access.service.grants.changing(store.account):
        account = await lifecycle.update(store.engine, store.account, **settings)
    if access.may(Scope.READ):
        return account, head
    return cast(AccountSettings, {field: getattr(account, field) for field in settings}), head


@writing()
async def change_password(
    access: Access, store: AccountStore, old: str, new: str, *, client: str
) -> None:
    """A wrong `old` counts as a failed sign-in."""
    access.require_session()
    account = access.actor.account
    if not await check_password(store.engine, account.address, old, client=client):
        raise Forbidden("The old password is wrong.")
    with access.service.grants.changing(account.id):
        await lifecycle.update(store.engine, account.id, password=new)


@reading()
async def list_tokens(access: Access, store: AccountStore) -> list[Token]:
    access.require_session()
    return await tokens.tokens_of(store.engine, access.actor.account)


@writing()
async def issue_token(
    access: Access,
    store: AccountStore,
    *,
    name: str,
    scopes: Iterable[Scope],
    expires_at: int | None,
) -> tuple[str, Token]:
    """The token outlives the session that makes it, and ends with the present password."""
    access.require_session()
    account, session = access.actor.account, access.actor.token
    return await tokens.issue(
        store.engine, account, name=name, scopes=scopes, expires_at=expires_at, session=session
    )


@writing()
async def revoke_token(access: Access, store: AccountStore, token_id: str) -> None:
    access.require_session()
    with access.service.grants.changing(access.actor.account.id):
        await tokens.revoke(store.engine, access.actor.account, token_id)
