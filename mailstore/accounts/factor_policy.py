"""When a password is not enough."""

from mailstore.accounts import domains
from mailstore.accounts.model import Account, Token
from mailstore.engines.port import Engine


async def is_required(engine: Engine, domain_name: str) -> bool:
    domain = await domains.get(engine, domain_name)
    return domain is not None and domain.requires_second_factor


async def password_suffices(engine: Engine, account: Account) -> bool:
    """Whether the password alone opens the account's mail."""
    return not (account.factors or await is_required(engine, account.domain))


async def must_enrol(engine: Engine, account: Account, token: Token) -> bool:
    """Whether it is a session that may only add a factor. A provider has rules of its own."""
    if account.factors or token.proof in (None, "oidc"):
        return False
    return await is_required(engine, account.domain)
