"""One's own account."""

import asyncio
from typing import Self, cast

from fastapi import Request, Response
from pydantic import BaseModel, Field

from mailstore.accounts import directory, lifecycle
from mailstore.accounts.lifecycle import Settings
from mailstore.accounts.model import Account
from mailstore.accounts.signing_in import check_password
from mailstore.accounts.tokens import Scope
from mailstore.api import cookies
from mailstore.api.answers import answer
from mailstore.api.auth import CanRead, Modifier, SignedIn, client_of
from mailstore.api.models import RequestModel
from mailstore.api.routing import router_for
from mailstore.engines.fallback import falling_back
from mailstore.errors import Forbidden, Unauthorized
from mailstore.mailbox import heads
from mailstore.mailbox.model import Head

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
        )


class AccountChange(RequestModel):
    """What is left out stays as it is."""

    name: str = ""
    signature: str = ""

    def settings(self) -> Settings:
        return cast(Settings, self.model_dump(exclude_unset=True))


class AccountChanged(BaseModel):
    """For a token without `read`: the fields that the request set, and no others."""

    id: str
    state: str
    name: str | None = None
    signature: str | None = None


class PasswordChange(RequestModel):
    old: str
    new: str


@router.get("", response_model=AccountInfo)
async def get_account(mailbox: CanRead) -> Response:
    # From the store, so that a change made through another worker shows at once.
    account, head = await asyncio.gather(
        directory.get(falling_back(mailbox.engine, mailbox.level), mailbox.account),
        heads.current(mailbox),
    )
    if account is None:
        raise Unauthorized("This account was removed.")
    return answer(dict(AccountInfo.of(account, head)), head)


@router.patch("", response_model=AccountInfo | AccountChanged)
async def change_account(caller: Modifier, change: AccountChange) -> Response:
    head = await heads.current(caller.mailbox)
    engine, account_id = caller.mailbox.engine, caller.account.id
    with caller.grants.changing(account_id):
        account = await lifecycle.update(engine, account_id, **change.settings())
    info = AccountInfo.of(account, head)
    shown = None if Scope.READ in caller.scopes else {"id", "state", *change.model_fields_set}
    return answer(info.model_dump(include=shown), head)


@router.post("/password", status_code=204)
async def change_password(
    caller: SignedIn, change: PasswordChange, request: Request, response: Response
) -> None:
    """Ends every session, this one too, and every token but the operator's.

    A wrong `old` counts as a failed sign-in.
    """
    engine, account = caller.mailbox.engine, caller.account
    if not await check_password(engine, account.address, change.old, client=client_of(request)):
        raise Forbidden("The old password is wrong.")
    with caller.grants.changing(account.id):
        await lifecycle.update(engine, account.id, password=change.new)
    cookies.take_away(request, response)
