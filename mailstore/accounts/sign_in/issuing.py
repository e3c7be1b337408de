"""Issuing a token once under an idempotency key.

A repeat has to show the same secret, and no secret may be stored. So the secret is derived: from
the credential that asks for it, the key, and a random salt in the receipt. Only whoever holds the
first two can derive it again, and only for the day that the receipt lasts.
"""

from collections.abc import Iterable

from mailstore.accounts import receipts, tokens
from mailstore.accounts.hashes import passwords
from mailstore.accounts.model import Account, Scope, Token
from mailstore.engines.port import Engine
from mailstore.errors import Conflict


async def issue_once(
    engine: Engine,
    account: Account,
    *,
    key: str | None,
    credential: str,
    session: Token | None,
    name: str,
    scopes: Iterable[Scope],
    expires_at: int | None,
) -> tuple[str, Token]:
    """`credential` is the secret of `session`, or without one the admin token."""
    scopes, secret = sorted(set(scopes)), None

    async def derived(salt: str) -> str:
        randomness = await passwords.stretch(ascii((credential, key)).encode(), salt.encode())
        return tokens.secret_of(account.id, randomness)

    async def issue(attempt: receipts.Attempt) -> tuple[str, Token]:
        nonlocal secret
        secret, token = await tokens.issue(
            engine,
            account,
            name=name,
            scopes=scopes,
            expires_at=expires_at,
            session=session,
            secret=await derived(attempt.target) if key else None,
        )
        return attempt.target, token

    terms = ("issue token", account.id, session and session.id, name, " ".join(scopes), expires_at)
    request = receipts.Request(account.id if session else None, key, terms)
    salt, token = await receipts.once(engine, request, issue, tuple[str, Token])
    secret = secret or await derived(salt)
    if tokens.id_of(secret) != token.id:  # the admin token has been replaced since
        raise Conflict(receipts.OTHER_REQUEST)
    return secret, token
