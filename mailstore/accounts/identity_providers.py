"""Each domain's identity provider. `oidc/` speaks to it, and `oidc/choosing.py` changes it."""

from dataclasses import dataclass, field

import msgspec

from mailstore.accounts.addresses import domain_of
from mailstore.accounts.model import Account
from mailstore.engines.port import DeleteRange, Engine, Level, Put
from mailstore.schema.tables.identity_providers import IDENTITY_PROVIDERS


@dataclass(frozen=True, slots=True, kw_only=True)
class Provider:
    domain: str
    issuer: str
    client_id: str
    client_secret: str = field(repr=False)  # empty for a public client
    audiences: tuple[str, ...]  # for which mail apps' tokens may be, besides `client_id`
    by_operator: bool
    mark: str  # changes with the issuer or the client; what they vouched for ends with it

    def may_vouch_for(self, account: Account) -> bool:
        """Whoever chooses the provider can sign in as anyone whom it vouches for.

        So the choice of a domain's admin holds only for accounts that have nothing elsewhere.
        """
        if account.domain != self.domain or account.is_group:
            return False
        reach = {*map(domain_of, account.addresses), *account.administers}
        return self.by_operator or reach == {self.domain}


async def get(engine: Engine, domain: str) -> Provider | None:
    row = await engine.get(IDENTITY_PROVIDERS, domain, level=Level.QUORUM)
    return msgspec.msgpack.decode(row[0], type=Provider) if row else None


async def mark_for(engine: Engine, account: Account) -> str | None:
    """That of the provider which may vouch for the account."""
    provider = await get(engine, account.domain)
    return provider.mark if provider and provider.may_vouch_for(account) else None


async def save(engine: Engine, provider: Provider) -> None:
    put = Put(IDENTITY_PROVIDERS, [(msgspec.msgpack.encode(provider),)])
    await engine.write(provider.domain, [put], level=Level.QUORUM)


async def delete(engine: Engine, domain: str) -> None:
    await engine.write(domain, [DeleteRange(IDENTITY_PROVIDERS)], level=Level.QUORUM)
