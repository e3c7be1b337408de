"""What the holder of the admin token can do to any account."""

import asyncio
import hmac
from collections.abc import Awaitable, Callable, Iterable
from functools import partial
from typing import NamedTuple, Unpack

from mailstore.accounts import directory, index, issuing, lifecycle, receipts, tallies, tokens
from mailstore.accounts.model import Account, AccountSettings, Scope, Token, is_id
from mailstore.accounts.receipts import Attempt, Request
from mailstore.errors import NotFound, Unauthorized
from mailstore.mail.model.values import Head
from mailstore.mail.storage import heads
from mailstore.mail.storage.worker import AccountStore
from mailstore.service import removal
from mailstore.service.core import Service


class Described(NamedTuple):
    account: Account
    head: Head


class AccountPage(NamedTuple):
    items: list[Described]
    total: int
    next: str | None  # the `after` of the next page


def as_operator(service: Service, secret: bytes) -> "Operator":
    if not service.admin_token:
        raise NotFound("The admin routes are off. Set MAILSTORE_ADMIN_TOKEN to turn them on.")
    if not hmac.compare_digest(secret, service.admin_token.encode()):
        raise Unauthorized("This needs the admin token.")
    return Operator(service, service.admin_token)


class Operator:
    """A `reference` is an account's id or one of its addresses. A `key` is an idempotency key."""

    def __init__(self, service: Service, admin_token: str) -> None:
        self._worker = service.worker
        self._engine = service.worker.engine
        self._grants = service.grants
        self._admin_token = admin_token

    async def list_accounts(self, after: str, limit: int) -> AccountPage:
        """In order of address."""
        total = await tallies.total(self._engine)  # first: it fills an index that is missing
        if total.is_old:
            self._worker.spawn(tallies.renew(self._engine))
        accounts = await index.accounts_after(self._engine, after, limit + 1)
        items = await asyncio.gather(*map(self._described, accounts[:limit]))
        last = items[-1].account.address if len(accounts) > limit else None
        return AccountPage(items, total.accounts, last)

    async def add_account(
        self, address: str, *, key: str | None = None, **settings: Unpack[AccountSettings]
    ) -> Described:
        async def add(attempt: Attempt) -> Described:
            if not attempt.is_first and await self._was_removed(attempt.target):
                raise NotFound("The account that this request made has been removed since.")
            account = await lifecycle.create(self._engine, address, id=attempt.target, **settings)
            return await self._described(account)

        request = _request(key, "add account", address, **settings)
        return await receipts.once(self._engine, request, add, Described)

    async def describe(self, reference: str) -> Described:
        return await self._described(await self._find(reference))

    async def change(
        self, reference: str, *, key: str | None = None, **settings: Unpack[AccountSettings]
    ) -> Described:
        request = _request(key, "change account", reference, **settings)
        update = partial(lifecycle.update, self._engine, **settings)
        return await self._change_once(request, reference, update)

    async def remove(self, reference: str, *, key: str | None = None) -> None:
        async def remove(attempt: Attempt) -> None:
            with self._grants.changing(attempt.target):
                await lifecycle.end(self._engine, attempt.target)
            await removal.remove(self._worker, attempt.target)

        request = _request(key, "remove account", reference)
        target = partial(lifecycle.id_to_remove, self._engine, reference)
        await receipts.once(self._engine, request, remove, None, target)

    async def add_alias(self, reference: str, alias: str, *, key: str | None = None) -> Described:
        request = _request(key, "add alias", reference, alias)
        add = partial(lifecycle.add_alias, self._engine, alias=alias)
        return await self._change_once(request, reference, add)

    async def remove_alias(self, reference: str, alias: str, *, key: str | None = None) -> None:
        await self._delete_once(
            _request(key, "remove alias", reference, alias),
            reference,
            lambda account: lifecycle.remove_alias(self._engine, account.id, alias),
        )

    async def list_tokens(self, reference: str) -> list[Token]:
        return await tokens.tokens_of(self._engine, await self._find(reference))

    async def issue_token(
        self,
        reference: str,
        *,
        name: str,
        scopes: Iterable[Scope],
        expires_at: int | None,
        key: str | None = None,
    ) -> tuple[str, Token]:
        return await issuing.issue_once(
            self._engine,
            await self._find(reference),
            key=key,
            credential=self._admin_token,
            session=None,
            name=name,
            scopes=scopes,
            expires_at=expires_at,
        )

    async def revoke_token(self, reference: str, token_id: str, *, key: str | None = None) -> None:
        request = _request(key, "revoke token", reference, token_id)
        revoke = partial(tokens.revoke, self._engine, token_id=token_id)
        await self._delete_once(request, reference, revoke)

    async def revoke_all_tokens(self, reference: str, *, key: str | None = None) -> None:
        request = _request(key, "revoke all tokens", reference)
        await self._delete_once(request, reference, partial(tokens.revoke_all, self._engine))

    async def _change_once(
        self, request: Request, reference: str, change: Callable[[str], Awaitable[Account]]
    ) -> Described:
        async def target() -> str:
            return (await self._find(reference)).id

        async def make(attempt: Attempt) -> Described:
            with self._grants.changing(attempt.target):
                account = await change(attempt.target)
            return await self._described(account)

        return await receipts.once(self._engine, request, make, Described, target)

    async def _delete_once(
        self, request: Request, reference: str, delete: Callable[[Account], Awaitable[object]]
    ) -> None:
        async def make() -> None:
            account = await self._find(reference)
            with self._grants.changing(account.id):
                await delete(account)

        await receipts.delete_once(self._engine, request, make)

    async def _was_removed(self, account_id: str) -> bool:
        return (await heads.read_head(AccountStore(self._worker, account_id))).head.removed

    async def _find(self, reference: str) -> Account:
        if "@" in reference:
            return await directory.find(self._engine, reference)
        if is_id(reference) and (account := await directory.get(self._engine, reference)):
            return account
        raise NotFound("There is no such account.")

    async def _described(self, account: Account) -> Described:
        row = await heads.read_head(AccountStore(self._worker, account.id))
        return Described(account.without_secrets(), row.head)


def _request(key: str | None, *terms: str, **settings: Unpack[AccountSettings]) -> Request:
    shown = {name: None if name == "password" else value for name, value in settings.items()}
    return Request(None, key, (*terms, sorted(shown.items())), settings.get("password"))
