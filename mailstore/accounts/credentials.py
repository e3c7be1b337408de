"""What someone has signed in with, and word that it may have ended."""

import time
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from mailstore.accounts.model import Token
from mailstore.engines.announcements import Topic, announce
from mailstore.engines.port import Engine

REVOCATIONS = Topic("revocations", look_back=30)

Protocol = Literal["imap", "pop", "submission", "managesieve", "jmap", "rest"]


class SignInMark(NamedTuple):
    """Ties a connection to its entry in the recent sign-ins, where the user can end it."""

    id: str
    ended_at: int  # when that entry had last been ended as the connection began; 0 for never


@dataclass(frozen=True, slots=True)
class Bearer:
    account_id: str
    secret: str = field(repr=False)
    token: Token


@dataclass(frozen=True, slots=True)
class Password:
    """It holds while the account has this hash. Even an equal password gets another."""

    account_id: str
    hash: str = field(repr=False)
    sign_in: SignInMark | None = None


@dataclass(frozen=True, slots=True)
class AppPassword:
    account_id: str
    id: str
    name: str


@dataclass(frozen=True, slots=True)
class Vouched:
    """An identity provider's access token. It holds while the domain has that provider."""

    account_id: str
    provider_mark: str
    ends_at: float
    sign_in: SignInMark | None = None


Credential = Bearer | Password | AppPassword | Vouched


def has_expired(credential: Credential) -> bool:
    if isinstance(credential, Vouched):
        return credential.ends_at <= time.time()
    return isinstance(credential, Bearer) and credential.token.expired


async def announce_revocation(engine: Engine, *account_ids: str) -> None:
    """Has every worker check the credentials of the accounts' open connections."""
    await announce(engine, REVOCATIONS, account_ids)
