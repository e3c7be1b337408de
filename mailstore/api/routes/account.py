"""One's own account."""

from typing import Self, cast

from fastapi import Request, Response
from pydantic import BaseModel, Field

from mailstore.accounts.model import MAX_ALIASES, UNDO_SEND_SECONDS, Account, OwnSettings
from mailstore.api import cookies
from mailstore.api.answers import answer
from mailstore.api.auth import (
    CanModify,
    CanRead,
    SignedIn,
)
from mailstore.api.error_codes import refuses
from mailstore.api.idempotency import KeyHeader
from mailstore.api.models import RequestModel
from mailstore.api.routing import router_for
from mailstore.errors import RateLimited
from mailstore.http.requests import client_of
from mailstore.mail.model.values import Head
from mailstore.service import identities, own_account
from mailstore.service.access import Access

router = router_for("account", prefix="/v1/account")


class AccountInfo(BaseModel):
    id: str
    address: str
    aliases: list[str] = Field(description="Addresses, and `@domain` for a whole domain.")
    name: str
    signature: str
    quota: int | None = Field(description="In bytes; null for no limit.")
    usage: int = Field(description="Bytes of raw mail, spam and trash included.")
    state: str
    administers: list[str] = Field(description="The domains of which it is an admin.")

    @classmethod
    def of(cls, account: Account, head: Head) -> Self:
        return cls(
            id=account.id,
            address=account.address,
            aliases=list(account.aliases),
            name=account.name,
            signature=account.signature,
            quota=account.quota,
            usage=head.usage,
            state=str(head.state),
            administers=list(account.administers),
        )


class OwnAccount(AccountInfo):
    mirrored: list[str] = Field(description="The twins of its addresses in alias domains.")
    signatures: dict[str, str] = Field(description="By address. Any other has `signature`.")
    undo_send_seconds: int = Field(description="The `delay` with which a client should send.")


class AccountChange(RequestModel):
    """What is left out stays as it is."""

    name: str = ""
    signature: str = ""


class OwnAccountChange(AccountChange):
    signatures: dict[str, str | None] = Field(
        {},
        max_length=MAX_ALIASES,
        description="By address. With null, an address has `signature` again.",
    )
    undo_send_seconds: int = Field(UNDO_SEND_SECONDS, description="From 0, for no delay, to 60.")


class AccountChanged(BaseModel):
    """For a token without `read`: the fields that the request set, and no others."""

    id: str
    state: str
    name: str | None = None
    signature: str | None = None
    signatures: dict[str, str] | None = None
    undo_send_seconds: int | None = None


class PasswordChange(RequestModel):
    old: str
    new: str


@router.get("", response_model=OwnAccount)
async def get_account(access: CanRead) -> Response:
    account, head = await own_account.describe(access)
    return await _shown(access, account, head)


@router.patch("", response_model=OwnAccount | AccountChanged)
async def change_account(
    access: CanModify, change: OwnAccountChange, key: KeyHeader = None
) -> Response:
    given = cast(OwnSettings, change.model_dump(exclude_unset=True))
    account, head = await own_account.personalise(access, given, key=key)
    if not isinstance(account, Account):
        return answer({"id": access.account.id, "state": str(head.state), **account}, head)
    return await _shown(access, account, head)


@router.post("/password", status_code=204)
@refuses(RateLimited)
async def change_password(
    access: SignedIn, change: PasswordChange, request: Request, response: Response
) -> None:
    """Ends every session, this one too, and every token but the operator's.

    A wrong `old` counts as a failed sign-in.
    """
    await own_account.change_password(access, change.old, change.new, client=client_of(request))
    cookies.take_away(request, response)


async def _shown(access: Access, account: Account, head: Head) -> Response:
    own = {
        "mirrored": await identities.mirrored(access, account),
        "signatures": dict(account.signatures),
        "undo_send_seconds": account.undo_send_seconds,
    }
    return answer({**dict(AccountInfo.of(account, head)), **own}, head)
