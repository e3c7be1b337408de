"""One's own second factors. Every change needs a fresh session."""

import time
from dataclasses import dataclass, field

from mailstore.accounts import factor_policy
from mailstore.accounts.factors import codes, enrolment, recovery_codes, store, totp
from mailstore.accounts.factors.store import Factor
from mailstore.accounts.model import FactorKind, Proof, checked_name, new_id
from mailstore.errors import InvalidRequest
from mailstore.mail.storage.worker import AccountStore
from mailstore.service.access import Access
from mailstore.service.operations import reading, writing
from mailstore.service.sign_in import freshness


@dataclass(frozen=True, slots=True)
class Standing:
    """What a session may do, and how its user can confirm who they are."""

    proof: Proof
    fresh_until: int
    must_enrol: bool
    ways_to_confirm: list[Proof]


@dataclass(frozen=True, slots=True)
class Overview:
    is_required: bool
    factors: list[Factor]  # without the recovery codes
    recovery_codes_left: int


@dataclass(frozen=True, slots=True)
class TotpSetup:
    secret: str = field(repr=False)
    uri: str = field(repr=False)


@reading()
async def standing(access: Access, _: AccountStore) -> Standing:
    account, session = access.actor.account, access.require_session().token
    must_enrol = await factor_policy.must_enrol(access.service.worker.engine, account, session)
    ways = freshness.ways_to_confirm(account, session)
    return Standing(session.proof or "password", session.fresh_until, must_enrol, ways)


@reading()
async def overview(access: Access, _: AccountStore) -> Overview:
    access.require_session()
    account, engine = access.actor.account, access.service.worker.engine
    held = await store.of(engine, account)
    return Overview(
        await factor_policy.is_required(engine, account.domain),
        [each for each in held if each.kind != "recovery_code"],
        sum(recovery_codes.left_in(each.data) for each in held if each.kind == "recovery_code"),
    )


async def enrol(access: Access, kind: FactorKind, id: str, label: str, data: bytes) -> list[str]:
    """For a factor that the caller has seen work. Gives recovery codes if it is the first."""
    session, account = await freshness.require(access), access.actor.account
    factor = Factor(kind, id, checked_name(label), data)
    with access.service.grants.changing(account.id):
        return await enrolment.add(access.service.worker.engine, account.id, factor, session.token)


@writing()
async def begin_totp(access: Access, _: AccountStore) -> TotpSetup:
    """The secret counts for nothing until this same session shows a code that was made from it."""
    session, account = await freshness.require(access), access.actor.account
    engine, waiting = access.service.worker.engine, Factor("totp", session.token.id, "", totp.new())
    await enrolment.sweep(engine, account)
    await store.put(engine, account.id, waiting)
    secret = totp.secret_in(waiting.data)
    return TotpSetup(secret, totp.uri_of(secret, account))


@writing()
async def activate_totp(access: Access, _: AccountStore, code: str) -> list[str]:
    """Wrong codes are not limited here, since the caller has been given the secret."""
    session, account = await freshness.require(access), access.actor.account
    engine, long_ago = access.service.worker.engine, time.time() - enrolment.SETUP_SECONDS
    begun = {each.id: each for each in await store.unnamed(engine, account)}
    if (waiting := begun.get(session.token.id)) is None or waiting.created_at < long_ago:
        raise InvalidRequest("No authenticator app is being set up. Begin again.")
    if (data := totp.spend(codes.as_meant(code), waiting.data)) is None:
        raise InvalidRequest("The code is wrong. If that goes on, check the phone's clock.")
    new_codes = await enrol(access, "totp", new_id(), "Authenticator app", data)
    await store.delete(engine, account.id, [waiting.name])
    return new_codes


@writing()
async def remove(access: Access, _: AccountStore, factor_id: str) -> None:
    await freshness.require(access)
    with access.service.grants.changing(account_id := access.actor.account.id):
        await enrolment.remove(access.service.worker.engine, account_id, factor_id)


@writing()
async def renew_recovery_codes(access: Access, _: AccountStore) -> list[str]:
    await freshness.require(access)
    with access.service.grants.changing(account_id := access.actor.account.id):
        return await enrolment.renew_recovery_codes(access.service.worker.engine, account_id)
