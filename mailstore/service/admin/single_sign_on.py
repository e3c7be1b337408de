"""A domain's identity provider, which its admins may choose."""

from collections.abc import Sequence
from dataclasses import dataclass

from mailstore.accounts import identity_providers
from mailstore.accounts.identity_providers import Provider
from mailstore.accounts.oidc import choosing, code_flow
from mailstore.accounts.oidc.client import Client
from mailstore.service.admin.admins import Admin


@dataclass(frozen=True, slots=True)
class ProviderReport:
    """All that may be shown of a provider."""

    issuer: str
    client_id: str
    has_secret: bool
    audiences: tuple[str, ...]
    problem: str | None  # why it cannot be used just now


@dataclass(frozen=True, slots=True)
class Setup:
    redirect_uri: str
    provider: ProviderReport | None


async def describe(admin: Admin, name: str, origin: str) -> Setup:
    domain = await admin.domain(name)
    name = domain.alias_of or domain.name
    provider = await identity_providers.get(admin.engine, name)
    shown = await report(admin.service.providers, provider) if provider else None
    return Setup(code_flow.redirect_uri(origin, name), shown)


async def choose(
    admin: Admin,
    name: str,
    *,
    issuer: str,
    client_id: str,
    client_secret: str | None,
    audiences: Sequence[str],
) -> None:
    domain = await admin.domain(name)
    admin.require_fresh()
    provider = await choosing.choose(
        admin.engine,
        domain.name,
        issuer=issuer,
        client_id=client_id,
        client_secret=client_secret,
        audiences=audiences,
        by_operator=admin.is_operator,
        networks=admin.service.providers.networks,
    )
    await admin.record("sso.set", domain.name, detail_of(provider))


async def remove(admin: Admin, name: str) -> None:
    domain = await admin.domain(name)
    admin.require_fresh()
    await choosing.remove(admin.engine, domain.name)
    await admin.record("sso.remove", domain.name)


async def report(client: Client, provider: Provider) -> ProviderReport:
    problem, has_secret = await client.problem_with(provider), bool(provider.client_secret)
    return ProviderReport(
        provider.issuer, provider.client_id, has_secret, provider.audiences, problem
    )


def detail_of(provider: Provider) -> str:
    """For the record of what admins did."""
    audiences = "".join(f", audience {each}" for each in provider.audiences)
    return f"issuer {provider.issuer}, client {provider.client_id}{audiences}"
