"""The random bytes that a passkey signs. Each works once, on whichever worker it comes back to.

Many passkeys keep no count of their signatures, so only this stops an answer from being replayed.
"""

import hashlib
import secrets
import time
from dataclasses import dataclass
from typing import Literal

from mailstore.accounts import limits
from mailstore.accounts.limits import Allowance
from mailstore.accounts.sign_in.guessing import WINDOW, network_of
from mailstore.engines.port import Engine, Level
from mailstore.schema.tables.passkeys import PASSKEY_CHALLENGES

LIFETIME = 300

# Anyone may ask for a challenge, and each is a row.
BY_CLIENT = Allowance(
    name="passkey challenges",
    limit=300,
    window=WINDOW,
    refusal=f"Too many tries with passkeys from here: the limit is 300 in {WINDOW // 60} minutes.",
)

_SIZE = 32

Purpose = Literal["register", "sign_in", "second_step", "confirm"]


@dataclass(frozen=True, slots=True)
class Challenge:
    purpose: Purpose
    account_id: str  # empty while nobody has said who is signing in
    bond: bytes

    def is_bound_to(self, bond: str) -> bool:
        return self.bond == _digest(bond)


async def issue(
    engine: Engine, purpose: Purpose, account_id: str = "", *, bond: str = "", client: str
) -> bytes:
    """`bond` is what must be the same when the answer comes, such as the session."""
    await limits.take(engine, BY_CLIENT, _digest(network_of(client)).hex())
    challenge = secrets.token_bytes(_SIZE)
    values: dict[str, str | bytes | int] = {
        "purpose": purpose,
        "account": account_id,
        "bond": _digest(bond),
        "expires_at": int(time.time()) + LIFETIME,
        "spent_by": "",
    }
    await engine.compare_and_set(
        PASSKEY_CHALLENGES,
        challenge.hex(),
        expected=None,
        values=values,
        level=Level.QUORUM,
        ttl=LIFETIME,
    )
    return challenge


async def spend(engine: Engine, challenge: bytes) -> Challenge | None:
    """None unless it is one of ours, is in time, and this is its first use."""
    if len(challenge) != _SIZE:
        return None
    key, mark = challenge.hex(), secrets.token_hex(8)
    if (row := await engine.get(PASSKEY_CHALLENGES, key, level=Level.QUORUM)) is None:
        return None
    purpose, account_id, bond, expires_at, spent_by = row
    if spent_by or expires_at <= time.time():
        return None
    if not await engine.compare_and_set(
        PASSKEY_CHALLENGES,
        key,
        expected={"spent_by": ""},
        values={"spent_by": mark},
        level=Level.QUORUM,
        ttl=LIFETIME,
    ):
        row = await engine.get(PASSKEY_CHALLENGES, key, level=Level.SERIAL, columns=("spent_by",))
        if row is None or row[0] != mark:  # else it was sent twice, and the first one won
            return None
    return Challenge(purpose, account_id, bond)


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()
