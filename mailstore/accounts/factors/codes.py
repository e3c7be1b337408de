"""Checking a code that came over the network: an authenticator app's, or a recovery code."""

import unicodedata
from functools import partial

from mailstore.accounts.factors import recovery_codes, store, totp
from mailstore.accounts.limits import Allowance
from mailstore.accounts.model import DAY, Account, FactorKind
from mailstore.accounts.sign_in import guessing
from mailstore.engines.port import Engine
from mailstore.errors import WrongCode

# Three of a million codes are right at any moment, so the limits on passwords alone would let one
# who has the password in within weeks. A recovery code or a passkey still works past this limit.
TOTP_A_DAY = Allowance(
    name="wrong codes",
    limit=30,
    window=DAY,
    refusal="Too many wrong codes for this account: the limit is 30 a day. "
    "Use a recovery code or a passkey, and change the password if the tries were not yours.",
)

_LONGEST = 100


def as_meant(typed: str) -> str:
    """Without the spaces, dashes, capitals and wide digits that people type and paste."""
    plain = unicodedata.normalize("NFKC", typed[:_LONGEST]).lower()
    return "".join(char for char in plain if char.isascii() and char.isalnum())


async def check(engine: Engine, account: Account, typed: str, *, client: str) -> FactorKind:
    """Uses the code up and says of which kind it was, or raises `WrongCode`."""
    code = as_meant(typed)
    kind: FactorKind = "totp" if len(code) == totp.DIGITS else "recovery_code"
    spend = partial(totp.spend if kind == "totp" else recovery_codes.spend, code)
    # A new password shuts the guesser out, so it starts the day's count again.
    daily = [(TOTP_A_DAY, guessing.subject(account.id, account.password_hash or ""))]
    async with guessing.limited(engine, account.address, client, daily if kind == "totp" else ()):
        for factor in await store.of(engine, account, kind):
            if await store.use(engine, account, kind, factor.id, spend):
                return kind
        raise WrongCode("The code is wrong, or has been used already.")
