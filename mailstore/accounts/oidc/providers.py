"""Each domain's identity provider, as an admin has set it."""

import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field

import msgspec

from mailstore.accounts import domains
from mailstore.accounts.addresses import domain_of
from mailstore.accounts.model import Account
from mailstore.connections.listening import Network
from mailstore.connections.outbound import checked_url
from mailstore.engines.port import DeleteRange, Engine, Level, Put
from mailstore.errors import InvalidRequest
from mailstore.schema.tables.identity_providers import IDENTITY_PROVIDERS

DISCOVERY = "/.well-known/openid-configuration"
MAX_AUDIENCES = 20
MAX_SETTING = 1_000

_VISIBLE = re.compile(rf"[ -~]{{1,{MAX_SETTING}}}")  # RFC 6749 appendix A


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


async def put(
    engine: Engine,
    domain: str,
    *,
    issuer: str,
    client_id: str,
    client_secret: str | None,
    audiences: Sequence[str] = (),
    by_operator: bool,
    networks: Sequence[Network],
) -> Provider:
    """A secret of None keeps the stored one, which is never sent on to another issuer."""
    await domains.require_addresses(engine, domain)
    issuer, client_id = _checked_issuer(issuer, networks), _checked("The client id", client_id)
    if len(audiences) > MAX_AUDIENCES:
        raise InvalidRequest(f"A provider may have at most {MAX_AUDIENCES} audiences.")
    same = await get(engine, domain)
    if same and (same.issuer, same.client_id) != (issuer, client_id):
        same = None
    if client_secret is None:
        client_secret = same.client_secret if same else ""
    provider = Provider(
        domain=domain,
        issuer=issuer,
        client_id=client_id,
        client_secret=client_secret and _checked("The client secret", client_secret),
        audiences=tuple(sorted({_checked("An audience", each) for each in audiences})),
        by_operator=by_operator,
        mark=same.mark if same else secrets.token_hex(8),
    )
    row = (msgspec.msgpack.encode(provider),)
    await engine.write(domain, [Put(IDENTITY_PROVIDERS, [row])], level=Level.QUORUM)
    return provider


async def delete(engine: Engine, domain: str) -> None:
    await engine.write(domain, [DeleteRange(IDENTITY_PROVIDERS)], level=Level.QUORUM)


def _checked_issuer(text: str, networks: Sequence[Network]) -> str:
    """Some providers show only the URL of their configuration, so people paste that."""
    issuer = text.strip().removesuffix(DISCOVERY)
    checked_url(issuer, networks)
    if "?" in issuer or "#" in issuer:
        raise InvalidRequest("An issuer is a URL without a query or a fragment.")
    return issuer


def _checked(what: str, text: str) -> str:
    if not _VISIBLE.fullmatch(text := text.strip()):
        raise InvalidRequest(f"{what} must be 1 to {MAX_SETTING:,} printable ASCII characters.")
    return text
