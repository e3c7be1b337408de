"""What an admin can do to accounts.

A `reference` is an account's id or one of its addresses. A `key` is an idempotency key.
"""

import hashlib
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import NamedTuple, Unpack

from mailstore.accounts import (
    audit,
    domain_index,
    index,
    lifecycle,
    receipts,
    records,
    renaming,
    tallies,
    tokens,
)
from mailstore.accounts.addresses import canonical, domain_of
from mailstore.accounts.model import Account, AccountSettings, Scope, Token
from mailstore.accounts.receipts import Attempt, Request
from mailstore.accounts.settings import sets_password
from mailstore.accounts.sign_in import app_passwords, issuing
from mailstore.errors import InvalidRequest, NotFound
from mailstore.mail.model.values import Head
from mailstore.mail.storage import heads
from mailstore.mail.storage.worker import AccountStore
from mailstore.service import removal
from mailstore.service.admin.admins import NO_ACCOUNT, Admin


class Described(NamedTuple):
    account: Account
    head: Head


class AccountPage(NamedTuple):
    items: list[Described]
    total: int
    next: str | None  # the `after` of the next page


async def list_accounts(
    admin: Admin, after: str, limit: int, domain: str | None = None
) -> AccountPage:
    """In order of address."""
    if domain is None and admin.is_operator:
        total, accounts = await _of_the_store(admin, after, limit + 1)
    else:
        chosen = await admin.domains() if domain is None else [await admin.domain(domain)]
        every = [a for each in chosen for a in await domain_index.accounts(admin.engine, each.name)]
        later = (account for account in every if account.address > after)
        total, accounts = len(every), sorted(later, key=lambda account: account.address)
    items = await domain_index.for_each(accounts[:limit], partial(_described, admin))
    return AccountPage(items, total, items[-1].account.address if len(accounts) > limit else None)


async def add_account(
    admin: Admin, address: str, *, key: str | None = None, **settings: Unpack[AccountSettings]
) -> Described:
    request = _request(admin, key, "add account", address, **settings)
    address = admin.address(canonical(address))

    async def add(attempt: Attempt) -> Described:
        if not attempt.is_first and (await _head(admin, attempt.target)).removed:
            raise NotFound("The account that this request made has been removed since.")
        with admin.claiming(address):
            account = await lifecycle.create(
                admin.engine, address, id=attempt.target, by=admin.setter, **settings
            )
        described = await _described(admin, admin.controlled(account))
        await admin.record("account.add", address, audit.detail_of(settings))
        return described

    return await receipts.once(admin.engine, request, add, Described)


async def describe(admin: Admin, reference: str) -> Described:
    return await _described(admin, await admin.visible_account(reference))


async def change(
    admin: Admin, reference: str, *, key: str | None = None, **settings: Unpack[AccountSettings]
) -> Described:
    if sets_password(settings):
        admin.require_fresh()

    async def update(account: Account) -> Account:
        await _require_quota_for_usage(admin, account, settings.get("quota"))
        account = await lifecycle.update(admin.engine, account.id, by=admin.setter, **settings)
        await admin.record("account.change", account.address, audit.detail_of(settings))
        return account

    request = _request(admin, key, "change account", reference, **settings)
    return await change_once(admin, request, reference, update)


async def rename(
    admin: Admin, reference: str, address: str, *, keep_alias: bool, key: str | None = None
) -> Described:
    address = admin.address(canonical(address))

    async def move(before: Account) -> Account:
        with admin.claiming(address):
            after = await renaming.rename(admin.engine, before.id, address, keep_alias=keep_alias)
        await audit.record_pair(
            admin.engine, admin.actor, "account.rename", before.address, address
        )
        return after

    request = admin.request(key, "rename account", reference, address, keep_alias)
    return await change_once(admin, request, reference, move)


async def remove(admin: Admin, reference: str, *, key: str | None = None) -> None:
    async def remove(attempt: Attempt) -> None:
        record = await records.load(admin.engine, attempt.target)
        account = await admin.managed(record.account) if record and record.account else None
        if account and account.is_group:
            raise NotFound(f"{account.address} is a group, not an account.")
        with admin.service.grants.changing(attempt.target):
            await lifecycle.end(admin.engine, attempt.target)
        if account:  # now, since the account is lost even if the rest is cut short
            await admin.record("account.remove", account.address)
        await removal.remove(admin.service.worker, attempt.target)

    request = _request(admin, key, "remove account", reference)
    target = partial(_id_to_remove, admin, reference)
    await receipts.once(admin.engine, request, remove, None, target)


async def add_alias(
    admin: Admin, reference: str, alias: str, *, key: str | None = None
) -> Described:
    request = _request(admin, key, "add alias", reference, alias)
    alias = admin.address(alias)

    async def add(account: Account) -> Account:
        with admin.claiming(alias):
            account = await lifecycle.add_alias(admin.engine, account.id, alias)
        await audit.record_pair(admin.engine, admin.actor, "alias.add", account.address, alias)
        return account

    return await change_once(admin, request, reference, add)


async def remove_alias(admin: Admin, reference: str, alias: str, *, key: str | None = None) -> None:
    request = _request(admin, key, "remove alias", reference, alias)
    alias = admin.address(alias)

    async def remove(account: Account) -> None:
        await lifecycle.remove_alias(admin.engine, account.id, alias)
        await audit.record_pair(admin.engine, admin.actor, "alias.remove", account.address, alias)

    await delete_once(admin, request, reference, remove)


async def list_tokens(admin: Admin, reference: str) -> list[Token]:
    return await tokens.tokens_of(admin.engine, await admin.account(reference))


async def issue_token(
    admin: Admin,
    reference: str,
    *,
    name: str,
    scopes: Iterable[Scope],
    expires_at: int | None,
    key: str | None = None,
) -> tuple[str, Token]:
    """A domain's admin could read mail unnoticed with one, and go on after losing the right."""
    admin.require_operator("make a token for another account")
    assert admin.service.admin_token
    account = await admin.account(reference)
    secret, token = await issuing.issue_once(
        admin.engine,
        account,
        key=key,
        credential=admin.service.admin_token,
        session=None,
        name=name,
        scopes=scopes,
        expires_at=expires_at,
    )
    detail = audit.detail_of({"id": token.id, "scopes": token.scopes})
    await admin.record("token.add", account.address, detail)
    return secret, token


async def revoke_token(
    admin: Admin, reference: str, token_id: str, *, key: str | None = None
) -> None:
    async def revoke(account: Account) -> None:
        await tokens.revoke(admin.engine, account, token_id)
        await admin.record("token.revoke", account.address, f"id {token_id}")

    request = _request(admin, key, "revoke token", reference, token_id)
    await delete_once(admin, request, reference, revoke)


async def revoke_all_tokens(admin: Admin, reference: str, *, key: str | None = None) -> None:
    async def revoke(account: Account) -> None:
        await tokens.revoke_all(admin.engine, account)
        await app_passwords.revoke_all(admin.engine, account)
        await admin.record("token.revoke", account.address, "all")

    request = _request(admin, key, "revoke all tokens", reference)
    await delete_once(admin, request, reference, revoke)


async def change_once(
    admin: Admin, request: Request, reference: str, change: Callable[[Account], Awaitable[Account]]
) -> Described:
    """A repeat changes the account that the first request meant, if that is still the admin's."""

    async def target() -> str:
        return (await admin.account(reference)).id

    async def make(attempt: Attempt) -> Described:
        account = await admin.account(attempt.target)
        with admin.service.grants.changing(account.id):
            account = await change(account)
        return await _described(admin, account)

    return await receipts.once(admin.engine, request, make, Described, target)


async def delete_once(
    admin: Admin, request: Request, reference: str, delete: Callable[[Account], Awaitable[None]]
) -> None:
    async def make() -> None:
        account = await admin.account(reference)
        with admin.service.grants.changing(account.id):
            await delete(account)

    await receipts.delete_once(admin.engine, request, make)


async def _of_the_store(admin: Admin, after: str, limit: int) -> tuple[int, list[Account]]:
    total = await tallies.total(admin.engine)  # first: it fills an index that is missing
    if total.is_old:
        admin.service.worker.spawn(tallies.renew(admin.engine))
    return total.accounts, await index.accounts_after(admin.engine, after, limit)


async def _id_to_remove(admin: Admin, reference: str) -> str:
    """It finds an account that is half removed too, which `Admin.account` does not."""
    if admin.is_operator:
        return await lifecycle.id_to_remove(admin.engine, reference)
    if "@" in reference and not admin.reaches(domain_of(canonical(reference))):
        raise NotFound(NO_ACCOUNT)
    try:
        account_id = await lifecycle.id_to_remove(admin.engine, reference)
    except NotFound:
        raise NotFound(NO_ACCOUNT) from None
    except InvalidRequest:  # it is an alias, and the message names its account
        await admin.account(reference)
        raise
    record = await records.load(admin.engine, account_id)
    if "@" not in reference and not (record and record.account):
        raise NotFound(NO_ACCOUNT)
    return account_id


async def _require_quota_for_usage(admin: Admin, account: Account, quota: int | None) -> None:
    """Else an admin could fill an account, lower its quota, and give the same room out again."""
    if admin.is_operator or quota is None or (account.quota is not None and quota >= account.quota):
        return
    is_bounded = (await admin.domain(account.domain)).total_quota is not None
    if is_bounded and quota < (usage := (await _head(admin, account.id)).usage):
        raise InvalidRequest(f"{account.address} holds {usage:,} bytes, so it needs that quota.")


async def _head(admin: Admin, account_id: str) -> Head:
    return (await heads.read_head(AccountStore(admin.service.worker, account_id))).head


async def _described(admin: Admin, account: Account) -> Described:
    shown = replace(
        account.without_secrets(),
        aliases=tuple(alias for alias in account.aliases if admin.reaches(domain_of(alias))),
        administers=tuple(filter(admin.reaches, account.administers)),
    )
    return Described(shown, await _head(admin, account.id))


def _request(
    admin: Admin, key: str | None, *terms: str, **settings: Unpack[AccountSettings]
) -> Request:
    """An imported hash may be quick to guess from, so it is kept as safely as a password."""
    secret = settings.get("password")
    if "password_hash" in settings:
        secret = hashlib.sha256(ascii((secret, settings["password_hash"])).encode()).hexdigest()
    shown = {name: None if "password" in name else value for name, value in settings.items()}
    return admin.request(key, *terms, sorted(shown.items()), password=secret)
