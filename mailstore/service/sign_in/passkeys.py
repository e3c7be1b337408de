"""Adding a passkey, signing in with one, and confirming with one who you are.

Each takes two calls. The first gives the options for the browser, with a challenge, and the second
takes the browser's answer. Any answer spends its challenge, whether it is right or not.

A new password must shut out whoever had got into the account, and they may have added a passkey.
So a passkey then signs in alone only once it has served as the second step after that password.
"""

from dataclasses import dataclass

from msgspec.structs import replace

from mailstore.accounts import directory
from mailstore.accounts.factors import store
from mailstore.accounts.hashes.passwords import password_mark
from mailstore.accounts.model import Account, Token, checked_name, is_id
from mailstore.accounts.passkeys import ceremonies, challenges, relying_party
from mailstore.accounts.passkeys.ceremonies import Assertion, Passkey, Rejected
from mailstore.accounts.passkeys.ceremonies import Json as Json
from mailstore.accounts.passkeys.challenges import Purpose
from mailstore.errors import Conflict, Forbidden, InvalidRequest, Unauthorized
from mailstore.service import failed_sign_ins, sessions
from mailstore.service.access import Access
from mailstore.service.core import Service
from mailstore.service.sign_in import factors, freshness

NOT_ACCEPTED = "The passkey was not accepted. Try again, or use another way."
NO_PASSWORD = "This account has no password, so a passkey cannot sign in to it. Use another way."
NEW_PASSWORD = "The password has changed. Sign in once with the new password, and then the passkey."


@dataclass(frozen=True, slots=True)
class Asker:
    client: str  # the network address
    origin: str | None  # of the page, if it is one; only to say early that it is the wrong one


async def begin_adding(access: Access, asker: Asker) -> Json:
    await freshness.require(access)
    service, account = access.service, access.actor.account
    host = _host_for(service, asker)
    challenge = await _issue_to_session(access, "register", asker)
    return ceremonies.creation_options(host, challenge, account, await _held(service, account))


async def add(access: Access, answer: Json, *, name: str) -> tuple[str, list[str]]:
    """Gives its id, and recovery codes if it is the account's first factor."""
    # Before the challenge is spent, so that the same answer can be sent again.
    await freshness.require(access)
    name, host = checked_name(name) or "Passkey", _host(access.service)
    try:
        registration = ceremonies.read_registration(host, answer)
        await _spend_in_session(access, "register", registration.challenge)
        passkey = ceremonies.verify_registration(host, registration, access.actor.account)
    except Rejected:
        raise InvalidRequest(NOT_ACCEPTED) from None
    held = await _held(access.service, access.actor.account)
    if any(each.credential_id == passkey.credential_id for each in held):
        raise Conflict("The account has this passkey already.")
    id = ceremonies.id_of(passkey.credential_id)
    return id, await factors.enrol(access, "passkey", id, name, passkey.encode())


async def begin_sign_in(service: Service, asker: Asker) -> Json:
    """It names no account, so it tells a stranger nothing."""
    host = _host_for(service, asker)
    challenge = await challenges.issue(service.worker.engine, "sign_in", client=asker.client)
    return ceremonies.request_options(host, challenge, (), alone=True)


async def begin_second_step(service: Service, address: str, password: str, asker: Asker) -> Json:
    """The challenge stands for the password from here on, and ends with it."""
    host, client = _host_for(service, asker), asker.client
    account = await sessions.password_step(service, address, password, client=client)
    held = await _require_held(service, account)
    challenge = await challenges.issue(
        service.worker.engine,
        "second_step",
        account.id,
        bond=account.password_hash or "",
        client=client,
    )
    return ceremonies.request_options(host, challenge, held, alone=False)


async def sign_in(service: Service, answer: Json, *, name: str, client: str) -> tuple[str, Token]:
    """A signature cannot be guessed, so this takes nothing from the limits on guessing."""
    with failed_sign_ins.noted("rest", client):
        try:
            account = await _signer(service, ceremonies.read_assertion(_host(service), answer))
        except Rejected:
            raise Unauthorized(NOT_ACCEPTED) from None
    return await sessions.open_proved(service, account, "passkey", name=name, client=client)


async def begin_confirming(access: Access, asker: Asker) -> Json:
    access.require_session()
    host = _host_for(access.service, asker)
    held = await _require_held(access.service, access.actor.account)
    challenge = await _issue_to_session(access, "confirm", asker)
    return ceremonies.request_options(host, challenge, held, alone=False)


async def confirm(access: Access, answer: Json, *, client: str) -> None:
    access.require_session()
    service, account = access.service, access.actor.account
    try:
        assertion = ceremonies.read_assertion(_host(service), answer)
        await _spend_in_session(access, "confirm", assertion.challenge)
        await _use(service, account, assertion, "confirm")
    except Rejected:
        failed_sign_ins.note("rest", client, account.address)
        raise Forbidden(NOT_ACCEPTED) from None  # a 401 would say that the session has ended
    await freshness.renew(access)


async def _signer(service: Service, assertion: Assertion) -> Account:
    engine = service.worker.engine
    challenge = await challenges.spend(engine, assertion.challenge)
    if challenge is None or challenge.purpose not in ("sign_in", "second_step"):
        raise Rejected
    alone = challenge.purpose == "sign_in"
    account_id = assertion.account_id if alone else challenge.account_id
    account = await directory.get(engine, account_id) if is_id(account_id) else None
    if account is None or not (alone or challenge.is_bound_to(account.password_hash or "")):
        raise Rejected
    await _use(service, account, assertion, challenge.purpose)
    return account


async def _use(service: Service, account: Account, assertion: Assertion, purpose: Purpose) -> None:
    alone, mark = purpose == "sign_in", password_mark(account.password_hash)

    def counted(data: bytes) -> bytes:
        passkey = Passkey.decode(data)
        passkey = ceremonies.verify_assertion(_host(service), assertion, passkey, alone=alone)
        if purpose == "second_step":
            passkey = replace(passkey, password_mark=mark)
        # An account has no password if it is to be shut, or if a provider decides who gets in.
        if alone and account.password_hash is None:
            raise Unauthorized(NO_PASSWORD)
        if alone and passkey.password_mark != mark:
            raise Unauthorized(NEW_PASSWORD)
        return passkey.encode()

    id = ceremonies.id_of(assertion.credential.raw_id)
    if not await store.use(service.worker.engine, account, "passkey", id, counted):
        raise Rejected


async def _issue_to_session(access: Access, purpose: Purpose, asker: Asker) -> bytes:
    engine, session = access.service.worker.engine, access.require_session()
    return await challenges.issue(
        engine, purpose, session.account_id, bond=session.secret, client=asker.client
    )


async def _spend_in_session(access: Access, purpose: Purpose, signed: bytes) -> None:
    challenge = await challenges.spend(access.service.worker.engine, signed)
    secret = access.require_session().secret
    if not (challenge and challenge.purpose == purpose and challenge.is_bound_to(secret)):
        raise Rejected


async def _held(service: Service, account: Account) -> list[Passkey]:
    held = await store.of(service.worker.engine, account, "passkey")
    return [Passkey.decode(factor.data) for factor in held]


async def _require_held(service: Service, account: Account) -> list[Passkey]:
    if not (held := await _held(service, account)):
        raise Conflict("This account has no passkey.")
    return held


def _host(service: Service) -> str:
    return relying_party.host_for(service.public_host)


def _host_for(service: Service, asker: Asker) -> str:
    host = _host(service)
    if asker.origin is not None:
        relying_party.require_ours(host, asker.origin)
    return host
