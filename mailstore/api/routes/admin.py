"""What `mailstore account` does, for whoever has the admin token."""

from datetime import UTC, datetime
from typing import Annotated

from fastapi import Path, Query, Response
from pydantic import BaseModel, Field

from mailstore.api.auth import (
    TheOperator,
)
from mailstore.api.idempotency import KeyHeader
from mailstore.api.models import RequestModel
from mailstore.api.routes.account import AccountChange, AccountInfo
from mailstore.api.routes.tokens import NewToken, TokenInfo, Tokens, TokenWish, shown_once
from mailstore.api.routing import router_for
from mailstore.service.administration import Described

router = router_for("admin", prefix="/v1/admin/accounts")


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


Reference = Annotated[str, Path(alias="account", description="Its id or its address.")]


@router.get("")
async def list_accounts(
    operator: TheOperator, after: str = "", limit: Annotated[int, Query(ge=1, le=500)] = 50
) -> AdminAccounts:
    """In order of address."""
    page = await operator.list_accounts(after, limit)
    return AdminAccounts(total=page.total, items=list(map(_shown, page.items)), next=page.next)


@router.post("", status_code=201)
async def add_account(
    operator: TheOperator, new: NewAccount, key: KeyHeader = None
) -> AdminAccount:
    return _shown(await operator.add_account(key=key, **new.model_dump()))


@router.get("/{account}")
async def show_account(operator: TheOperator, reference: Reference) -> AdminAccount:
    return _shown(await operator.describe(reference))


@router.patch("/{account}")
async def set_account(
    operator: TheOperator, reference: Reference, change: AdminChange, key: KeyHeader = None
) -> AdminAccount:
    """A new password ends every session, and every token but the operator's."""
    return _shown(
        await operator.change(reference, key=key, **change.model_dump(exclude_unset=True))
    )


@router.delete("/{account}", status_code=204)
async def remove_account(
    operator: TheOperator, reference: Reference, key: KeyHeader = None
) -> None:
    """Deletes the account with all of its mail. If it is cut short, ask again."""
    await operator.remove(reference, key=key)


@router.post("/{account}/aliases", status_code=201)
async def add_alias(
    operator: TheOperator, reference: Reference, new: NewAlias, key: KeyHeader = None
) -> AdminAccount:
    return _shown(await operator.add_alias(reference, new.alias, key=key))


@router.delete("/{account}/aliases/{alias:path}", status_code=204)
async def remove_alias(
    operator: TheOperator, reference: Reference, alias: str, key: KeyHeader = None
) -> None:
    await operator.remove_alias(reference, alias, key=key)


@router.get("/{account}/tokens")
async def list_account_tokens(operator: TheOperator, reference: Reference) -> Tokens:
    return Tokens(items=list(map(TokenInfo.of, await operator.list_tokens(reference))))


@router.post("/{account}/tokens", status_code=201)
async def create_account_token(
    operator: TheOperator,
    reference: Reference,
    wish: TokenWish,
    response: Response,
    key: KeyHeader = None,
) -> NewToken:
    secret, token = await operator.issue_token(
        reference, name=wish.name, scopes=wish.scopes, expires_at=wish.expiry, key=key
    )
    return shown_once(secret, token, response)


@router.delete("/{account}/tokens", status_code=204)
async def revoke_account_tokens(
    operator: TheOperator, reference: Reference, key: KeyHeader = None
) -> None:
    """Ends every token and session of the account."""
    await operator.revoke_all_tokens(reference, key=key)


@router.delete("/{account}/tokens/{id}", status_code=204)
async def revoke_account_token(
    operator: TheOperator, reference: Reference, id: str, key: KeyHeader = None
) -> None:
    await operator.revoke_token(reference, id, key=key)


def _shown(described: Described) -> AdminAccount:
    account, head = described
    return AdminAccount(
        **dict(AccountInfo.of(account, head)),
        suspended=account.suspended,
        has_password=account.password_hash is not None,
        created_at=datetime.fromtimestamp(account.created_at, UTC),
    )
