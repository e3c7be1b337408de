"""What the holder of the admin token can do to any account."""

import asyncio
import hmac
from collections.abc import Iterable
from typing import NamedTuple, Unpack

from mailstore.accounts import directory, lifecycle, tokens
from mailstore.accounts.model import Account, AccountSettings, Scope, Token, is_id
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
    return Operator(service)


class Operator:
    """A `reference` is an account's id or one of its addresses."""

    def __init__(self, service: Service) -> None:
        self._worker = service.worker
        self._engine = service.worker.engine
        self._grants = service.grants

    async def list_accounts(self, after: str, limit: int) -> AccountPage:
        """In order of address."""
        accounts = await directory.all_accounts(self._engine)
        rest = [account for account in accounts if account.address > after]
        items = await asyncio.gather(*map(self._described, rest[:limit]))
        last = items[-1].account.address if len(rest) > limit else None
        return AccountPage(items, len(accounts), last)

    async def add_account(self, address: str, **settings: Unpack[AccountSettings]) -> Described:
        return await self._described(await lifecycle.create(self._engine, address, **settings))

    async def describe(self, reference: str) -> Described:
        return await self._described(await self._find(reference))

    async def change(self, reference: str, **settings: Unpack[AccountSettings]) -> Described:
        account = await self._find(reference)
        with self._grants.changing(account.id):
            account = await lifecycle.update(self._engine, account.id, **settings)
        return await self._described(account)

    async def remove(self, reference: str) -> None:
        account_id = await lifecycle.id_to_remove(self._engine, reference)
        with self._grants.changing(account_id):
            await lifecycle.end(self._engine, account_id)
        await removal.remove(self._worker, account_id)

    async def add_alias(self, reference: str, alias: str) -> Described:
        account = await self._find(reference)
        with self._grants.changing(account.id):
            account = await lifecycle.add_alias(self._engine, account.id, alias)
        return await self._described(account)

    async def remove_alias(self, reference: str, alias: str) -> None:
        account = await self._find(reference)
        with self._grants.changing(account.id):
            await lifecycle.remove_alias(self._engine, account.id, alias)

    async def list_tokens(self, reference: str) -> list[Token]:
        return await tokens.tokens_of(self._engine, await self._find(reference))

    async def issue_token(
        self, reference: str, *, name: str, scopes: Iterable[Scope], expires_at: int | None
    ) -> tuple[str, Token]:
        account = await self._find(reference)
        return await tokens.issue(
            self._engine, account, name=name, scopes=scopes, expires_at=expires_at
        )

    async def revoke_token(self, reference: str, token_id: str) -> None:
        account = await self._find(reference)
        with self._grants.changing(account.id):
            await tokens.revoke(self._engine, account, token_id)

    async def revoke_all_tokens(self, reference: str) -> None:
        account = await self._find(reference)
        with self._grants.changing(account.id):
            await tokens.revoke_all(self._engine, account)

    async def _find(self, reference: str) -> Account:
        if "@" in reference:
            return await directory.find(self._engine, reference)
        if is_id(reference) and (account := await directory.get(self._engine, reference)):
            return account
        raise NotFound("There is no such account.")

    async def _described(self, account: Account) -> Described:
        row = await heads.read_head(AccountStore(self._worker, account.id))
        return Described(account, row.head)
