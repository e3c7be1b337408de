"""One's own tokens and sessions."""

from datetime import UTC, datetime
from typing import Annotated, Literal, Self

from fastapi import Response
from pydantic import AwareDatetime, BaseModel, Field, Strict

from mailstore.accounts.model import ALL_SCOPES, Maker, Scope, Token
from mailstore.api.auth import (
    SignedIn,
)
from mailstore.api.error_codes import refuses
from mailstore.api.idempotency import KeyHeader
from mailstore.api.models import RequestModel
from mailstore.api.routing import router_for
from mailstore.errors import ConfirmationRequired
from mailstore.service import own_account

router = router_for("account", prefix="/v1/tokens")


class TokenWish(RequestModel):
    name: str = Field("", description="What the token is for.")
    scopes: list[Annotated[Scope, Strict(False)]] = Field(
        [scope for scope in Scope if scope in ALL_SCOPES], max_length=100
    )
    expires_at: Annotated[AwareDatetime, Strict(False)] | None = None

    @property
    def expiry(self) -> int | None:
        return int(self.expires_at.timestamp()) if self.expires_at else None


class TokenInfo(BaseModel):
    id: str
    kind: Literal["session", "token"]
    name: str = Field(description="For a session, the User-Agent that signed in.")
    scopes: list[Scope]
    made_by: Maker = Field(description="Only the operator's tokens outlive a new password.")
    created_at: datetime
    expires_at: datetime | None
    client: str | None = Field(description="For a session, the network address that signed in.")
    current: bool = Field(description="Whether this request was made with it.")

    @classmethod
    def of(cls, token: Token, *, current: bool = False) -> Self:
        return cls(
            id=token.id,
            kind=token.kind,
            name=token.name,
            scopes=[scope for scope in Scope if scope in token.scopes],
            made_by=token.made_by,
            created_at=datetime.fromtimestamp(token.created_at, UTC),
            expires_at=datetime.fromtimestamp(token.expires_at, UTC) if token.expires_at else None,
            client=token.client,
            current=current,
        )


class NewToken(TokenInfo):
    token: str = Field(description="The secret, which only this request and its repeats show.")


class Tokens(BaseModel):
    items: list[TokenInfo]


@router.get("")
async def list_tokens(access: SignedIn, response: Response) -> Tokens:
    response.headers["Cache-Control"] = "no-store"
    held, own = await own_account.list_tokens(access), access.require_session().token
    return Tokens(items=[TokenInfo.of(token, current=token == own) for token in held])


@router.post("", status_code=201)
@refuses(ConfirmationRequired)
async def create_token(
    access: SignedIn, wish: TokenWish, response: Response, key: KeyHeader = None
) -> NewToken:
    """The token outlives this session, and ends with the account's present password."""
    secret, token = await own_account.issue_token(
        access, name=wish.name, scopes=wish.scopes, expires_at=wish.expiry, key=key
    )
    return shown_once(secret, token, response)


@router.delete("/{id}", status_code=204)
async def revoke_token(access: SignedIn, id: str, key: KeyHeader = None) -> None:
    """Ends a token or a session."""
    await own_account.revoke_token(access, id, key=key)


def shown_once(secret: str, token: Token, response: Response) -> NewToken:
    response.headers["Cache-Control"] = "no-store"
    return NewToken(token=secret, **dict(TokenInfo.of(token)))
