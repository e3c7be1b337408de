"""For whom a domain's provider may vouch."""

from mailstore.accounts import identity_providers, shares
from mailstore.accounts.identity_providers import Provider
from mailstore.accounts.model import Account
from mailstore.engines.port import Engine


async def may_vouch(engine: Engine, provider: Provider, account: Account) -> bool:
    if account.domain != provider.domain or account.is_group:
        return False
    return provider.by_operator or provider.may_reach(await shares.reach_of(engine, account))


async def mark_for(engine: Engine, account: Account) -> str | None:
    """That of the provider which may vouch for the account."""
    provider = await identity_providers.get(engine, account.domain)
    return provider.mark if provider and await may_vouch(engine, provider, account) else None
