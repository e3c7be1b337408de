"""What `mailstore account` does, for whoever has the admin token."""

import asyncio
from datetime import UTC, datetime
from typing import Annotated, cast

from fastapi import Depends, Path, Query, Response
from pydantic import BaseModel, Field

from mailstore.accounts import directory, lifecycle, tokens
from mailstore.accounts.grants import Grants
from mailstore.accounts.lifecycle import Settings
from mailstore.accounts.model import Account, is_id
from mailstore.api.auth import OPERATOR_ONLY, grants_of
from mailstore.api.models import RequestModel
from mailstore.api.routes.account import AccountChange, AccountInfo
from mailstore.api.routes.tokens import NewToken, TokenInfo, Tokens, TokenWish, issue
from mailstore.api.routing import router_for
from mailstore.api.state import worker_of
from mailstore.errors import NotFound
from mailstore.jobs import removal
from mailstore.mailbox import heads
from mailstore.mailbox.worker import Mailbox, Worker

router = router_for("admin", prefix="/v1/admin/accounts", dependencies=[OPERATOR_ONLY])


class AdminChange(AccountChange):
    """What is left out stays as it is."""

    quota: int | None = Field(None, description="In bytes; null for no limit.")
    suspended: bool = False
    password: str | None = Field(None, description="With null, only tokens reach the account.")


class NewAccount(AdminChange):
    address: str


class NewAlias(RequestModel):
    alias: str = Field(description="An address, or `@domain` to catch a whole domain.")


class AdminAccount(AccountInfo):
    suspended: bool
    has_password: bool
    created_at: datetime


class AdminAccounts(BaseModel):
    total: int
    items: list[AdminAccount]
    next: str | None = Field(description="The `after` of the next page.")


TheWorker = Annotated[Worker, Depends(worker_of)]
TheGrants = Annotated[Grants, Depends(grants_of)]
Reference = Annotated[str, Path(alias="account", description="Its id or its address.")]


async def _named(worker: TheWorker, reference: Reference) -> Account:
    if "@" in reference:
        return await directory.find(worker.engine, reference)
    if is_id(reference) and (account := await directory.get(worker.engine, reference)):
        return account
    raise NotFound("There is no such account.")


Named = Annotated[Account, Depends(_named)]


@router.get("")
async def list_accounts(
    worker: TheWorker, after: str = "", limit: Annotated[int, Query(ge=1, le=500)] = 50
) -> AdminAccounts:
    """In order of address."""
    accounts = await directory.all_accounts(worker.engine)
    rest = [account for account in accounts if account.address > after]
    items = await asyncio.gather(*(_shown(worker, account) for account in rest[:limit]))
    last = items[-1].address if len(rest) > limit else None
    return AdminAccounts(total=len(accounts), items=items, next=last)


@router.post("", status_code=201)
async def add_account(worker: TheWorker, new: NewAccount) -> AdminAccount:
    settings = cast(Settings, new.model_dump(exclude={"address"}))
    return await _shown(worker, await lifecycle.create(worker.engine, new.address, **settings))


@router.get("/{account}")
async def show_account(worker: TheWorker, named: Named) -> AdminAccount:
    return await _shown(worker, named)


@router.patch("/{account}")
async def set_account(
    worker: TheWorker, grants: TheGrants, named: Named, change: AdminChange
) -> AdminAccount:
    """A new password ends every session, and every token but the operator's."""
    with grants.changing(named.id):
        account = await lifecycle.update(worker.engine, named.id, **change.settings())
    return await _shown(worker, account)


@router.delete("/{account}", status_code=204)
async def remove_account(worker: TheWorker, grants: TheGrants, reference: Reference) -> None:
    """Deletes the account with all of its mail. If it is cut short, ask again."""
    account_id = await lifecycle.id_to_remove(worker.engine, reference)
    with grants.changing(account_id):
        await lifecycle.end(worker.engine, account_id)
    await removal.remove(worker, account_id)


@router.post("/{account}/aliases", status_code=201)
async def add_alias(
    worker: TheWorker, grants: TheGrants, named: Named, new: NewAlias
) -> AdminAccount:
    with grants.changing(named.id):
        account = await lifecycle.add_alias(worker.engine, named.id, new.alias)
    return await _shown(worker, account)


@router.delete("/{account}/aliases/{alias:path}", status_code=204)
async def remove_alias(worker: TheWorker, grants: TheGrants, named: Named, alias: str) -> None:
    with grants.changing(named.id):
        await lifecycle.remove_alias(worker.engine, named.id, alias)


@router.get("/{account}/tokens")
async def list_account_tokens(worker: TheWorker, named: Named) -> Tokens:
    held = await tokens.tokens_of(worker.engine, named)
    return Tokens(items=[TokenInfo.of(token) for token in held])


@router.post("/{account}/tokens", status_code=201)
async def create_account_token(
    worker: TheWorker, named: Named, wish: TokenWish, response: Response
) -> NewToken:
    return await issue(worker.engine, named, wish, response)


@router.delete("/{account}/tokens", status_code=204)
async def revoke_account_tokens(worker: TheWorker, grants: TheGrants, named: Named) -> None:
    """Ends every token and session of the account."""
    with grants.changing(named.id):
        await tokens.revoke_all(worker.engine, named)


@router.delete("/{account}/tokens/{id}", status_code=204)
async def revoke_account_token(worker: TheWorker, grants: TheGrants, named: Named, id: str) -> None:
    with grants.changing(named.id):
        await tokens.revoke(worker.engine, named, id)


async def _shown(worker: Worker, account: Account) -> AdminAccount:
    head = (await heads.glance(Mailbox(worker, account.id))).head
    return AdminAccount(
        **dict(AccountInfo.of(account, head)),
        suspended=account.suspended,
        has_password=account.password_hash is not None,
        created_at=datetime.fromtimestamp(account.created_at, UTC),
    )
