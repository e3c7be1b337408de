"""What someone has signed in with, and word that it may have ended."""

from dataclasses import dataclass, field

from mailstore.accounts.model import Token
from mailstore.engines.announcements import Topic, announce
from mailstore.engines.port import Engine

REVOCATIONS = Topic("revocations", look_back=30)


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


Credential = Bearer | Password


async def announce_revocation(engine: Engine, account_id: str) -> None:
    """Has every worker check the credentials of the account's open connections."""
    await announce(engine, REVOCATIONS, [account_id])
