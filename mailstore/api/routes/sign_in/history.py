"""One's own recent sign-ins."""

from dataclasses import asdict
from datetime import datetime
from typing import Self

from fastapi import Response
from pydantic import BaseModel, Field

from mailstore.api.auth import SignedIn
from mailstore.api.idempotency import KeyHeader
from mailstore.api.routing import router_for
from mailstore.service.sign_in import history
from mailstore.service.sign_in.history import Method, Protocol, SignIn

router = router_for("account", prefix="/v1/sign-ins")


class SignInInfo(BaseModel):
    id: str
    protocol: Protocol
    client: str = Field(description="The network address.")
    method: Method
    name: str = Field(description="Of the app password or token. For a session, its User-Agent.")
    signed_in_at: datetime = Field(description="For a mail app, the latest time, to five minutes.")
    active: bool = Field(description="False once it has been ended, or its credential has.")
    current: bool = Field(description="Whether it is the session that made this request.")


class SignIns(BaseModel):
    items: list[SignInInfo] = Field(description="Those of the last 30 days, newest first.")

    @classmethod
    def of(cls, found: list[SignIn], *, current: str | None = None) -> Self:
        return cls(items=[SignInInfo(**asdict(each), current=each.id == current) for each in found])


@router.get("")
async def list_sign_ins(access: SignedIn, response: Response) -> SignIns:
    response.headers["Cache-Control"] = "no-store"
    return SignIns.of(await history.list_all(access), current=access.require_session().token.id)


@router.delete("/{id}", status_code=204)
async def end_sign_in(access: SignedIn, id: str, key: KeyHeader = None) -> None:
    """Closes its connections, and revokes its session, app password or token.

    An app that has the account's own password can sign in again until that is changed.
    """
    await history.end(access, id, key=key)
