"""Signing in from a mail app, which gives an address and a password or a token."""

from collections.abc import Awaitable
from dataclasses import replace

from mailstore.accounts import directory, domains, tokens
from mailstore.accounts.addresses import canonical, canonical_domain
from mailstore.accounts.credentials import Bearer, Password, Protocol
from mailstore.accounts.sign_in import app_passwords, history
from mailstore.connections import sasl
from mailstore.engines.port import Level
from mailstore.errors import Forbidden, InvalidRequest, MailstoreError, Unauthorized
from mailstore.metrics import APP_SIGN_INS
from mailstore.service import consistency, failed_sign_ins, sessions
from mailstore.service.access import Access, Actor
from mailstore.service.core import Service
from mailstore.service.endpoints import SETTINGS_LABELS
from mailstore.service.sign_in import single_sign_on


async def with_password(
    service: Service, address: str, secret: str, *, protocol: Protocol, client: str
) -> Access:
    """The secret is an app password, a token, or the account's password. It opens no session."""
    proving = _actor(service, address, secret, client)
    return await _signed_in(service, proving, address=address, protocol=protocol, client=client)


async def with_token(service: Service, secret: str, *, protocol: Protocol, client: str) -> Access:
    """A token or a session, which needs no address beside it."""
    with failed_sign_ins.token_noted(client, secret, protocol=protocol):
        grant = await sessions.grant_of(service, secret, Level.QUORUM, afresh=False)
    levels = consistency.at_least_quorum(service)
    actor = Actor(grant.account, Bearer(grant.account.id, secret, grant.token))
    await history.note(service.worker.engine, actor.credential, protocol, client)
    return await sessions.access_of(service, actor, levels, levels.reads)


async def with_sasl(
    service: Service, mechanism: str, first: str, put: sasl.Put, *, protocol: Protocol, client: str
) -> Access:
    """The whole of a `sasl.exchange`, by one of its `MECHANISMS`."""
    with failed_sign_ins.noted(protocol, client):
        address, secret = await sasl.exchange(mechanism, first, put)
    if mechanism not in sasl.WITH_BEARER:
        return await with_password(service, address, secret, protocol=protocol, client=client)
    prove = _actor if tokens.is_secret(secret) else single_sign_on.bearer  # ours go to no provider
    proving = prove(service, address, secret, client)
    try:
        return await _signed_in(service, proving, address=address, protocol=protocol, client=client)
    except Unauthorized:
        await sasl.refuse_bearer(mechanism, put)
        raise


async def _signed_in(
    service: Service, proving: Awaitable[Actor], *, address: str, protocol: Protocol, client: str
) -> Access:
    """What every way of signing in shares. `address` is what the app gave, for the log."""
    levels = consistency.at_least_quorum(service)  # or a UID might return
    try:
        with failed_sign_ins.noted(protocol, client, address):
            actor = await proving
            if actor.account.suspended:
                raise Forbidden(sessions.SUSPENDED)
        credential = await history.note(service.worker.engine, actor.credential, protocol, client)
        actor = replace(actor, credential=credential)
        access = await sessions.access_of(service, actor, levels, levels.reads)
    except MailstoreError as error:
        APP_SIGN_INS.labels(error.code).inc()
        raise
    APP_SIGN_INS.labels("ok").inc()
    return access


def login_name(address: str) -> str:
    """What an app should sign in as. It says nothing of whether there is such an account."""
    return canonical(address)


async def is_settings_host(service: Service, host: str) -> bool:
    """Whether the apps of a hosted domain look for their settings under this name."""
    label, _, domain = host.lower().partition(".")
    if label not in SETTINGS_LABELS:
        return False
    return await domains.is_hosted(service.worker.engine, canonical_domain(domain))


async def _actor(service: Service, address: str, secret: str, client: str) -> Actor:
    try:
        address = canonical(address)
    except InvalidRequest:
        raise Unauthorized(sessions.BAD_PASSWORD) from None
    address = await directory.unmirrored(service.worker.engine, address)
    grant = await service.grants.verify(secret)
    if grant and address in grant.account.addresses:
        return Actor(grant.account, Bearer(grant.account.id, secret, grant.token))
    if found := await app_passwords.verify(service.worker.engine, address, secret):
        return Actor(*found)
    account = await service.passwords.check(address, secret, client=client)
    if account and account.password_hash:
        return Actor(account, Password(account.id, account.password_hash))
    raise Unauthorized(sessions.BAD_PASSWORD)
