"""Signing in by the word of a domain's identity provider. `origin` is this server's."""

import time
from contextlib import suppress
from functools import partial

from mailstore.accounts import custody, directory, identity_providers, saving
from mailstore.accounts.addresses import canonical, canonical_domain, domain_of
from mailstore.accounts.credentials import Vouched
from mailstore.accounts.identity_providers import Provider
from mailstore.accounts.model import Account, Token
from mailstore.accounts.oidc import claims, code_flow, refusals
from mailstore.accounts.oidc.code_flow import Start as Start
from mailstore.errors import Forbidden, InvalidRequest, NotFound, Unauthorized
from mailstore.service import failed_sign_ins, sessions
from mailstore.service.access import Access, Actor
from mailstore.service.core import Service
from mailstore.service.sign_in import freshness

# Many providers' tokens last five minutes, which would cut off every long download.
SHORTEST_CONNECTION = 3600

_NO_PROVIDER = "That domain has no single sign-on."


async def is_available(service: Service, address: str) -> bool:
    """It says nothing of whether there is such an account."""
    return await _provider_of(service, address) is not None


async def start(service: Service, address: str, origin: str, *, anew: bool = False) -> Start:
    if (provider := await _provider_of(service, address := canonical(address))) is None:
        raise NotFound(_NO_PROVIDER)
    return await code_flow.start(service.providers, provider, origin, address, anew=anew)


async def open_session(
    service: Service, origin: str, flow: str, answer: str, *, name: str, client: str
) -> tuple[str, Token]:
    with failed_sign_ins.noted("rest", client):
        account = await _finish(service, origin, flow, answer, client, anew=False)
        return await sessions.open_proved(service, account, "oidc", name=name, client=client)


async def start_confirming(access: Access, origin: str) -> Start:
    access.require_session()
    return await start(access.service, access.actor.account.address, origin, anew=True)


async def confirm(access: Access, origin: str, flow: str, answer: str, *, client: str) -> None:
    """Makes the session fresh. A refusal is not `Unauthorized`, since the session still holds."""
    access.require_session()
    try:
        with failed_sign_ins.noted("rest", client, access.actor.account.address):
            account = await _finish(access.service, origin, flow, answer, client, anew=True)
            if account.id != access.actor.account.id:
                raise Unauthorized("You signed in at the provider as somebody else.")
    except Unauthorized as error:
        raise Forbidden(str(error)) from None
    await freshness.renew(access)


async def bearer(service: Service, address: str, token: str, client: str) -> Actor:
    """Who holds this access token. The address picks the provider, and must be the holder's."""
    if not address:
        raise Unauthorized("Give your address with the token.")
    if (provider := await _provider_of(service, address)) is None:
        raise Unauthorized(_NO_PROVIDER)
    engine = service.worker.engine
    holder = await service.access_tokens.holder(provider, token, client=client)
    account = await claims.account_at(engine, provider, holder.address)
    if await directory.unmirrored(engine, canonical(address)) not in account.addresses:
        raise Unauthorized("The provider's token is another account's.")
    ends_at = max(holder.expires_at, time.time() + SHORTEST_CONNECTION)
    return Actor(account, Vouched(account.id, provider.mark, ends_at))


async def _finish(
    service: Service, origin: str, flow: str, answer: str, client: str, *, anew: bool
) -> Account:
    engine = service.worker.engine
    domain = canonical_domain(code_flow.domain_of(flow))
    if (provider := await identity_providers.get(engine, domain)) is None:
        raise Unauthorized(_NO_PROVIDER)
    async with refusals.limited(engine, client):
        address = await code_flow.finish(
            service.providers, provider, origin, flow, answer, anew=anew
        )
        account = await claims.account_at(engine, provider, address)
    if provider.by_operator:
        return account
    return await saving.change(engine, account.id, partial(custody.opened_to, (domain,)))


async def _provider_of(service: Service, address: str) -> Provider | None:
    with suppress(InvalidRequest):
        address = await directory.unmirrored(service.worker.engine, canonical(address))
        return await identity_providers.get(service.worker.engine, domain_of(address))
    return None
