"""Each domain's identity provider. `oidc/` speaks to it, and `oidc/choosing.py` changes it."""

from dataclasses import dataclass, field

import msgspec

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

    def may_reach(self, domains: set[str]) -> bool:
        """Whoever chooses the provider can sign in as anyone whom it vouches for.

        So the choice of a domain's admin holds only for accounts that have nothing elsewhere.
        """
        return self.by_operator or domains == {self.domain}


async def get(engine: Engine, domain: str) -> Provider | None:
    row = await engine.get(IDENTITY_PROVIDERS, domain, level=Level.QUORUM)
    return msgspec.msgpack.decode(row[0], type=Provider) if row else None


async def save(engine: Engine, provider: Provider) -> None:
    put = Put(IDENTITY_PROVIDERS, [(msgspec.msgpack.encode(provider),)])
    await engine.write(provider.domain, [put], level=Level.QUORUM)


async def delete(engine: Engine, domain: str) -> None:
    await engine.write(domain, [DeleteRange(IDENTITY_PROVIDERS)], level=Level.QUORUM)
