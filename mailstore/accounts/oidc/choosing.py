"""Giving a domain a provider, and taking it away with all that it has vouched for."""

import asyncio
import re
import secrets
from collections.abc import Sequence
from contextlib import suppress

from mailstore.accounts import domain_index, domains, identity_providers, tokens
from mailstore.accounts.credentials import REVOCATIONS
from mailstore.accounts.identity_providers import Provider
from mailstore.accounts.model import Account
from mailstore.accounts.oidc.client import DISCOVERY
from mailstore.connections.listening import Network
from mailstore.connections.outbound import checked_url
from mailstore.engines.announcements import announce
from mailstore.engines.port import Engine
from mailstore.errors import InvalidRequest, NotFound

MAX_AUDIENCES = 20
MAX_SETTING = 1_000

_VISIBLE = re.compile(rf"[ -~]{{1,{MAX_SETTING}}}")  # RFC 6749 appendix A
_AT_ONCE = 50


async def choose(
    engine: Engine,
    domain: str,
    *,
    issuer: str,
    client_id: str,
    client_secret: str | None,
    audiences: Sequence[str],
    by_operator: bool,
    networks: Sequence[Network],
) -> Provider:
    """A secret of None keeps the stored one, which is never sent on to another issuer."""
    await domains.require_addresses(engine, domain)
    issuer, client_id = _checked_issuer(issuer, networks), _checked("The client id", client_id)
    if len(audiences) > MAX_AUDIENCES:
        raise InvalidRequest(f"A provider may have at most {MAX_AUDIENCES} audiences.")
    same = await identity_providers.get(engine, domain)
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
    if same is None:
        await remove(engine, domain)
    await identity_providers.save(engine, provider)
    return provider


async def remove(engine: Engine, domain: str) -> None:
    """It goes through the accounts even if there is no provider, so a repeat finishes the work."""
    await identity_providers.delete(engine, domain)
    accounts = await domain_index.accounts(engine, domain)
    for start in range(0, len(accounts), _AT_ONCE):
        some = accounts[start : start + _AT_ONCE]
        await asyncio.gather(*(_end_sessions(engine, account) for account in some))
        await announce(engine, REVOCATIONS, [account.id for account in some])


async def _end_sessions(engine: Engine, account: Account) -> None:
    for token in await tokens.tokens_of(engine, account):
        if token.proof == "oidc":
            with suppress(NotFound):  # it has just signed out
                await tokens.revoke(engine, account, token.id)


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
