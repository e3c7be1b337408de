"""Accounts with a second factor, and sessions that are no longer fresh."""

import time

import pyotp

from mailstore.accounts import directory, tokens
from mailstore.accounts.factors import enrolment, totp
from mailstore.accounts.factors.store import Factor
from mailstore.accounts.model import FRESH_SECONDS, SESSION_LIFETIME, new_id
from mailstore.engines.port import Level, Put
from mailstore.schema.tables.accounts import TOKENS


async def enrol_totp(engine, account):
    """Gives the user's authenticator app."""
    factor = Factor("totp", new_id(), "Authenticator app", totp.new())
    await enrolment.add(engine, account.id, factor)
    return pyotp.TOTP(totp.secret_in(factor.data))


async def make_stale(engine, account):
    """Ages all its sessions. A worker that has just verified one may not notice at once."""
    held = await tokens.tokens_of(engine, await directory.get(engine, account.id))
    rows = [(each.id, int(time.time()) - FRESH_SECONDS) for each in held if each.is_session]
    put = Put(TOKENS, rows, ("id", "proved_at"), ttl=SESSION_LIFETIME)
    await engine.write(account.id, [put], level=Level.QUORUM)


async def begin_totp(session):
    """Through REST, with a client that has a session. Gives the user's authenticator app."""
    return pyotp.parse_uri((await session.post("/v1/factors/totp")).json()["uri"])


async def turn_on_totp(session):
    """Gives the app, whose present code has been used, and the recovery codes."""
    app = await begin_totp(session)
    response = await session.post("/v1/factors/totp/activation", json={"code": code_of(app)})
    return app, response.json()["recovery_codes"]


def code_of(app, steps_ahead=0):
    return app.generate_otp(totp.present_step() + steps_ahead)
