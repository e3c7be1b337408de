"""An authenticator app and recovery codes, from enrolling to removing them."""

import asyncio
import base64

import pyotp
import pytest
from msgspec import msgpack

from mailstore.accounts import directory, lifecycle
from mailstore.accounts.factors import codes, enrolment, store, totp
from mailstore.accounts.factors.store import Factor
from mailstore.accounts.sign_in import guessing
from mailstore.engines.port import Level
from mailstore.errors import TooLarge
from mailstore.schema.tables.factors import FACTORS
from tests.factors.steps import session_of, sign_in
from tests.support.accounts import PASSWORD, fresh_address, fresh_client, rows_in
from tests.support.api import problem_of, running_site
from tests.support.factors import begin_totp, code_of, enrol_totp, turn_on_totp
from tests.support.stores import embedded_only

WRONG = (401, "wrong_code")


def activate(session, code):
    return session.post("/v1/factors/totp/activation", json={"code": code})


def wrong_code(app):
    right = {code_of(app, steps) for steps in (-1, 0, 1)}
    return min({"000000", "000001", "000002", "000003"} - right)


@pytest.mark.parametrize(("at", "code"), [(59, "287082"), (1111111109, "081804"), (2e10, "353130")])
def test_the_codes_are_those_of_rfc_6238(monkeypatch, at, code):
    monkeypatch.setattr(totp, "present_step", lambda: int(at) // 30)
    data = msgpack.encode((base64.b32encode(b"12345678901234567890").decode(), 0))
    assert totp.spend(code, totp.spend(code, data)) is None


async def test_a_user_enrols_signs_in_with_each_kind_of_code_and_gives_it_up(site, me):
    here, elsewhere = await session_of(site, me), await session_of(site, me)
    setup = (await here.post("/v1/factors/totp")).json()
    app = pyotp.parse_uri(setup["uri"])
    assert (app.secret, app.name) == (setup["secret"], me.account.address)
    assert setup["qr_code"].startswith("data:image/png;base64,")
    assert (await activate(here, wrong_code(app))).status_code == 422
    assert (await activate(elsewhere, code_of(app))).status_code == 422
    assert (await sign_in(site, me)).status_code == 201

    recovery = (await activate(here, code_of(app, -1))).json()["recovery_codes"]
    assert len(set(recovery)) == 10
    assert (await here.get("/v1/account")).is_success
    assert problem_of(await elsewhere.get("/v1/account")) == (401, "unauthorized")
    assert await me.get("/v1/account")

    first_step = await sign_in(site, me)
    assert problem_of(first_step) == (401, "second_factor_required")
    assert first_step.json()["methods"] == ["totp", "recovery_code"]
    assert not first_step.cookies
    guess = await sign_in(site, me, password="not the one", code=code_of(app))
    assert problem_of(guess) == (401, "unauthorized")
    for code in (code_of(app, -1), code_of(app, 2), "é" * 500, "12345", "-"):
        assert problem_of(await sign_in(site, me, code=code)) == WRONG

    as_typed = f" {code_of(app)[:3]} {code_of(app)[3:]}\n"
    await session_of(site, me, code=as_typed)
    as_misread = recovery[0].replace("-", " ").replace("0", "o").replace("1", "l").upper()
    session = await session_of(site, me, code=as_misread)
    for used in (code_of(app), recovery[0]):
        assert problem_of(await sign_in(site, me, code=used)) == WRONG
    listed = (await session.get("/v1/factors")).json()
    [factor] = listed["items"]
    assert (factor["kind"], listed["recovery_codes_left"]) == ("totp", 9)
    assert factor["last_used_at"]

    renewed = (await session.post("/v1/factors/recovery-codes")).json()["recovery_codes"]
    assert problem_of(await sign_in(site, me, code=recovery[1])) == WRONG
    await session_of(site, me, code=renewed[0])

    assert (await session.delete(f"/v1/factors/{factor['id']}")).status_code == 204
    assert await site.worker.engine.slice(FACTORS, me.account.id, level=Level.QUORUM) == []
    assert (await sign_in(site, me)).status_code == 201
    assert problem_of(await elsewhere.get("/v1/account")) == (401, "unauthorized")
    assert problem_of(await session.post("/v1/factors/recovery-codes")) == (409, "conflict")


async def test_a_code_that_two_workers_get_at_once_works_once(site, me, engine):
    app, recovery = await turn_on_totp(await session_of(site, me))
    async with running_site(engine) as other:
        for code in (code_of(app, 1), recovery[0]):
            tries = [sign_in(worker, me, code=code) for worker in (site, other, site, other)]
            statuses = [response.status_code for response in await asyncio.gather(*tries)]
            assert sorted(statuses) == [201, 401, 401, 401]


@embedded_only
async def test_a_new_app_replaces_the_old_and_no_recovery_code_is_stored(site, me, engine):
    session = await session_of(site, me)
    old, recovery = await turn_on_totp(session)
    new = await begin_totp(session)
    await session_of(site, me, code=code_of(old, 1))
    assert (await activate(session, code_of(new))).json() == {"recovery_codes": []}
    [factor] = (await session.get("/v1/factors")).json()["items"]
    await session_of(site, me, code=code_of(new, 1))
    await session_of(site, me, code=recovery[0])
    assert recovery[1].replace("-", "") not in repr(await rows_in(engine)).replace("-", "")

    stranger = await session_of(site, await site.person(fresh_address(), password=PASSWORD))
    await turn_on_totp(stranger)
    assert problem_of(await stranger.delete(f"/v1/factors/{factor['id']}")) == (404, "not_found")


@embedded_only
async def test_wrong_codes_are_limited_and_logged_as_wrong_passwords_are(site, me, engine, caplog):
    app, home = await enrol_totp(engine, me.account), fresh_client()
    for _ in range(guessing.BY_BOTH.limit):
        assert problem_of(await sign_in(site, me, client=home, code=wrong_code(app))) == WRONG
    assert caplog.messages.count("Sign-in failed") == guessing.BY_BOTH.limit
    assert problem_of(await sign_in(site, me, client=home, code=code_of(app)))[1] == "rate_limited"
    await session_of(site, me, code=code_of(app))


@embedded_only
async def test_many_networks_share_a_days_guesses_and_a_recovery_code_still_works(site, me, engine):
    app, recovery = await turn_on_totp(await session_of(site, me))
    for _ in range(codes.TOTP_A_DAY.limit):
        assert problem_of(await sign_in(site, me, code=wrong_code(app))) == WRONG
    assert problem_of(await sign_in(site, me, code=code_of(app, 1))) == (429, "rate_limited")
    await session_of(site, me, code=recovery[0])

    await lifecycle.update(engine, me.account.id, password=PASSWORD)
    assert problem_of(await sign_in(site, me)) == (401, "second_factor_required")
    await session_of(site, me, code=code_of(app, 1))


async def test_of_first_factors_added_at_once_one_gets_the_recovery_codes(
    site, me, engine, monkeypatch
):
    def add(id):
        return enrolment.add(engine, me.account.id, Factor("passkey", id, "", b"key"))

    [recovery] = filter(None, await asyncio.gather(add("a"), add("b")))
    await session_of(site, me, code=recovery[0])
    monkeypatch.setattr(enrolment, "MAX_FACTORS", 2)
    with pytest.raises(TooLarge):
        await add("c")
    account = await directory.get(engine, me.account.id)
    assert len(await store.of(engine, account)) == 3
    assert await store.unnamed(engine, account) == []
