"""What `mailstore account` does, for the operator and for the admins of domains."""

from datetime import UTC, datetime
from typing import Annotated

from fastapi import Path, Query, Response
from pydantic import BaseModel, Field

from mailstore.accounts.model import FactorKind
from mailstore.api.auth import AnAdmin
from mailstore.api.error_codes import refuses
from mailstore.api.idempotency import KeyHeader
from mailstore.api.models import RequestModel
from mailstore.api.routes.account import AccountChange, AccountInfo
from mailstore.api.routes.tokens import NewToken, TokenInfo, Tokens, TokenWish, shown_once
from mailstore.api.routing import router_for
from mailstore.errors import ConfirmationRequired
from mailstore.service.admin import administration
from mailstore.service.admin.administration import Described

router = router_for("admin", prefix="/v1/admin/accounts")


class AdminChange(AccountChange):
    """What is left out stays as it is."""

    quota: int | None = Field(None, description="In bytes; null for no limit.")
    suspended: bool = False
    password: str | None = Field(None, description="With null, only tokens reach the account.")
    password_hash: str = Field("", description="In place of `password`, as Dovecot stores it.")


class NewAccount(AdminChange):
    """Without `quota`, it gets its domain's default."""

    address: str


class NewAddress(RequestModel):
    address: str
    keep_alias: bool = Field(True, description="Otherwise mail for the old address is refused.")


class NewAlias(RequestModel):
    alias: str = Field(description="An address, or `@domain` to catch a whole domain.")


class AdminAccount(AccountInfo):
    suspended: bool
    has_password: bool
    second_factors: list[FactorKind]
    created_at: datetime


class AdminAccounts(BaseModel):
    total: int
    items: list[AdminAccount]
    next: str | None = Field(description="The `after` of the next page.")


Reference = Annotated[str, Path(alias="account", description="Its id or its address.")]


@router.get("")
async def list_accounts(
    admin: AnAdmin,
    domain: str | None = None,
    after: str = "",
    limit: Annotated[int, Query(ge=1, le=500)] = 50,
) -> AdminAccounts:
    """In order of address."""
    page = await administration.list_accounts(admin, after, limit, domain)
    return AdminAccounts(total=page.total, items=list(map(_shown, page.items)), next=page.next)


@router.post("", status_code=201)
async def add_account(admin: AnAdmin, new: NewAccount, key: KeyHeader = None) -> AdminAccount:
    return _shown(
        await administration.add_account(admin, key=key, **new.model_dump(exclude_unset=True))
    )


@router.get("/{account}")
async def show_account(admin: AnAdmin, reference: Reference) -> AdminAccount:
    return _shown(await administration.describe(admin, reference))


@router.patch("/{account}")
@refuses(ConfirmationRequired)
async def set_account(
    admin: AnAdmin, reference: Reference, change: AdminChange, key: KeyHeader = None
) -> AdminAccount:
    """A new password ends every session, and every token but the operator's."""
    return _shown(
        await administration.change(
            admin, reference, key=key, **change.model_dump(exclude_unset=True)
        )
    )


@router.delete("/{account}", status_code=204)
async def remove_account(admin: AnAdmin, reference: Reference, key: KeyHeader = None) -> None:
    """Deletes the account with all of its mail. If it is cut short, ask again."""
    await administration.remove(admin, reference, key=key)


@router.post("/{account}/rename")
async def rename_account(
    admin: AnAdmin, reference: Reference, new: NewAddress, key: KeyHeader = None
) -> AdminAccount:
    """Its id, mail, password and tokens stay."""
    return _shown(
        await administration.rename(
            admin, reference, new.address, keep_alias=new.keep_alias, key=key
        )
    )


@router.post("/{account}/aliases", status_code=201)
async def add_alias(
    admin: AnAdmin, reference: Reference, new: NewAlias, key: KeyHeader = None
) -> AdminAccount:
    return _shown(await administration.add_alias(admin, reference, new.alias, key=key))


@router.delete("/{account}/aliases/{alias:path}", status_code=204)
async def remove_alias(
    admin: AnAdmin, reference: Reference, alias: str, key: KeyHeader = None
) -> None:
    await administration.remove_alias(admin, reference, alias, key=key)


@router.get("/{account}/tokens")
async def list_account_tokens(admin: AnAdmin, reference: Reference) -> Tokens:
    return Tokens(items=list(map(TokenInfo.of, await administration.list_tokens(admin, reference))))


@router.post("/{account}/tokens", status_code=201)
async def create_account_token(
    admin: AnAdmin,
    reference: Reference,
    wish: TokenWish,
    response: Response,
    key: KeyHeader = None,
) -> NewToken:
    """Only for the operator."""
    secret, token = await administration.issue_token(
        admin, reference, name=wish.name, scopes=wish.scopes, expires_at=wish.expiry, key=key
    )
    return shown_once(secret, token, response)


@router.delete("/{account}/tokens", status_code=204)
async def revoke_account_tokens(
    admin: AnAdmin, reference: Reference, key: KeyHeader = None
) -> None:
    """Ends every token, session and app password of the account."""
    await administration.revoke_all_tokens(admin, reference, key=key)


@router.delete("/{account}/tokens/{id}", status_code=204)
async def revoke_account_token(
    admin: AnAdmin, reference: Reference, id: str, key: KeyHeader = None
) -> None:
    await administration.revoke_token(admin, reference, id, key=key)


def _shown(described: Described) -> AdminAccount:
    account, head = described
    return AdminAccount(
        **dict(AccountInfo.of(account, head)),
        suspended=account.suspended,
        has_password=account.password_hash is not None,
        second_factors=account.second_factors,
        created_at=datetime.fromtimestamp(account.created_at, UTC),
    )
