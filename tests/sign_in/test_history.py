"""Recent sign-ins, and the log's lines for tokens that fail."""

import asyncio

import pytest

from mailstore.accounts.sign_in import history
from mailstore.errors import Unauthorized, Unavailable
from mailstore.schema.tables.app_passwords import SIGN_INS
from mailstore.service import sessions
from tests.sign_in.mail_apps import app, me, ports, session_of, site
from tests.support.accounts import PASSWORD, fresh_client
from tests.support.api import problem_of, running_site
from tests.support.servers import PATIENCE
from tests.support.stores import embedded_only

__all__ = ["app", "me", "ports", "site"]


async def sign_ins(person):
    return (await person.get("/v1/sign-ins"))["items"]


@embedded_only
async def test_an_app_that_signs_in_all_day_is_one_entry_and_seldom_written(
    site, me, app, monkeypatch
):
    async def writes_for(client):
        site.worker.engine.reset()
        await app(password, client)
        return len([call for call in site.worker.engine.calls if call.method == "write"])

    password = (await me.post("/v1/app-passwords", {"name": "Phone"}))["password"]
    assert [await writes_for(f"2001:db8::{n}") for n in (1, 2, 3)] == [1, 0, 0]
    monkeypatch.setattr(history, "REWRITE_SECONDS", 0)
    assert await writes_for("2001:db8::4") == 1
    assert [each["client"] for each in await sign_ins(me)] == ["2001:db8::4", "127.0.0.1"]


@embedded_only
async def test_a_store_that_takes_no_writes_keeps_nobody_out(site, me, app, monkeypatch):
    async def refuse(*_, **__):
        raise Unavailable("The disk is full.")

    password = (await me.post("/v1/app-passwords", {"name": "Phone"}))["password"]
    with monkeypatch.context() as patch:
        patch.setattr(site.worker.engine, "write", refuse)
        assert await app(password)


async def test_each_kind_of_sign_in_is_listed_and_can_be_ended_on_another_worker(
    site, engine, me, app
):
    await session_of(site, me.account, "Safari")
    phone = (await me.post("/v1/app-passwords", {"name": "Phone"}))["password"]
    token = (await me.post("/v1/tokens", {"name": "Script"}))["token"]
    home, away = fresh_client(), fresh_client()
    async with running_site(engine) as other:
        at_home = await app(PASSWORD, home, at=other)
        others = [await app(secret, away, at=other) for secret in (PASSWORD, phone, token)]
        listed = await sign_ins(me)
        assert {(e["protocol"], e["client"], e["method"], e["name"]) for e in listed} == {
            ("rest", "127.0.0.1", "session", "Firefox"),
            ("rest", "127.0.0.1", "session", "Safari"),
            ("imap", home, "password", ""),
            ("imap", away, "password", ""),
            ("imap", away, "app_password", "Phone"),
            ("imap", away, "token", "Script"),
        }
        assert [each["name"] for each in listed if each["current"]] == ["Firefox"]

        for each in listed:
            if each["client"] == away or each["name"] == "Safari":
                for _ in range(2):
                    await me.delete(f"/v1/sign-ins/{each['id']}")
        await asyncio.wait_for(asyncio.gather(*map(sessions.until_revoked, others)), PATIENCE)
        assert await sessions.still_holds(at_home)
        after = await sign_ins(me)
        assert len(after) == len(listed)
        assert [each["client"] for each in after if each["active"]] == [home, "127.0.0.1"]

        for secret in (phone, token):
            with pytest.raises(Unauthorized):
                await app(secret, away, at=other)
        assert await sessions.still_holds(await app(PASSWORD, away, at=other))
        assert not await sessions.still_holds(others[0])
        back, *_ = await sign_ins(me)
        assert (back["client"], back["active"]) == (away, True)
    assert problem_of(await me.http.delete("/v1/sign-ins/none")) == (404, "not_found")


@embedded_only
async def test_neither_signing_out_nor_a_flood_hides_a_sign_in(site, engine, me, app, monkeypatch):
    for _ in range(2):
        await (await session_of(site, me.account, "Passing")).delete("/v1/sessions/current")
    assert [each["active"] for each in await sign_ins(me) if each["name"] == "Passing"] == [
        False,
        False,
    ]
    monkeypatch.setattr(history, "MAX_LISTED", 1)
    assert [each["name"] for each in await sign_ins(me)] == ["Firefox"]
    [*_, (_, _, seconds_left)] = [row async for row in engine.dump(SIGN_INS, me.account.id)]
    assert history.KEPT - PATIENCE < seconds_left <= history.KEPT


@embedded_only
async def test_a_wrong_token_is_logged_and_a_stale_cookie_is_not(site, me, caplog):
    await me.delete("/v1/sessions/current")
    await me.http.get("/v1/account")
    await me.http.get("/v1/admin/accounts")
    await site.client("a guess").get("/v1/admin/accounts")
    for path in ("/v1/account", "/v1/admin/accounts"):
        await site.client().get(path)
        await site.client().get(path, headers={"Cookie": f"mailstore_session={me.token}"})
    lines = [each.fields for each in caplog.records if each.msg == "Sign-in failed"]
    assert lines == [
        {"client": "127.0.0.1", "protocol": "rest", "reason": reason, "address": None}
        for reason in ("token", "token", "credentials")
    ]
