"""One's own account: its settings, its password and its tokens."""

import asyncio
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import cast

from mailstore.accounts import directory, lifecycle, receipts, tokens
from mailstore.accounts.addresses import canonical
from mailstore.accounts.model import Account, OwnSettings, Scope, Token
from mailstore.accounts.sign_in import issuing
from mailstore.accounts.sign_in.guessing import check_password
from mailstore.engines.fallback import falling_back
from mailstore.errors import Forbidden, Unauthorized
from mailstore.mail.model.values import Head
from mailstore.mail.storage import heads
from mailstore.mail.storage.worker import AccountStore
from mailstore.service import failed_sign_ins
from mailstore.service.access import Access
from mailstore.service.composing.own_addresses import require_own
from mailstore.service.operations import reading, writing
from mailstore.service.sign_in import freshness


@reading(Scope.READ, shared=True)
async def describe(access: Access, store: AccountStore) -> tuple[Account, Head]:
    """From the store, so that a change made through another worker shows at once."""
    account, head = await asyncio.gather(
        directory.get(falling_back(store.engine, store.level), store.account), heads.current(store)
    )
    if account is None:
        raise Unauthorized("This account was removed.")
    return replace(account, administers=()) if access.share else account, head


@writing(Scope.MODIFY)
async def personalise(
    access: Access, store: AccountStore, settings: OwnSettings, *, key: str | None = None
) -> tuple[Account | OwnSettings, Head]:
    """Without the right to read, only what was set comes back."""
    signatures = settings.get("signatures", {})

    async def change(_: receipts.Attempt) -> tuple[Account, Head]:
        for address, text in signatures.items():
            if text is not None:  # that of an address that is gone can still be removed
                await require_own(store.engine, access.account, canonical(address))
        head = await heads.current(store)
        with access.service.grants.changing(store.account):
            account = await lifecycle.update(store.engine, store.account, **settings)
        return account.without_secrets(), head

    request = receipts.Request(store.account, key, ("personalise", settings))
    account, head = await receipts.once(store.engine, request, change, tuple[Account, Head])
    if access.may(Scope.READ):
        return account, head
    shown = {field: getattr(account, field) for field in settings}
    if "signatures" in settings:
        named = set(map(canonical, signatures))
        shown["signatures"] = {one: text for one, text in account.signatures if one in named}
    return cast(OwnSettings, shown), head


@writing()
async def change_password(
    access: Access, store: AccountStore, old: str, new: str, *, client: str
) -> None:
    """A wrong `old` counts as a failed sign-in."""
    access.require_session()
    account = access.actor.account
    if not await check_password(store.engine, account.address, old, client=client):
        failed_sign_ins.note("rest", client, account.address)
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
    key: str | None = None,
) -> tuple[str, Token]:
    """The token outlives the session that makes it, and ends with the present password."""
    session = await freshness.require(access)
    return await issuing.issue_once(
        store.engine,
        access.actor.account,
        key=key,
        credential=session.secret,
        session=session.token,
        name=name,
        scopes=scopes,
        expires_at=expires_at,
    )


@writing()
async def revoke_token(
    access: Access, store: AccountStore, token_id: str, *, key: str | None = None
) -> None:
    access.require_session()
    account = access.actor.account
    request = receipts.Request(account.id, key, ("revoke token", token_id))
    with access.service.grants.changing(account.id):
        revoke = partial(tokens.revoke, store.engine, account, token_id)
        await receipts.delete_once(store.engine, request, revoke)
