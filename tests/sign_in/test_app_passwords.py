"""App passwords, as a user meets them through REST and a mail app."""

import asyncio
import re
from contextlib import AsyncExitStack
from datetime import UTC, datetime

import pytest

from mailstore.accounts import lifecycle
from mailstore.accounts.sign_in import app_passwords, guessing
from mailstore.admin import recovery
from mailstore.errors import RateLimited, Unauthorized
from mailstore.schema.tables.app_passwords import APP_PASSWORDS
from mailstore.service import sessions
from tests.sign_in.mail_apps import ADMIN_TOKEN, app, me, ports, site
from tests.support import dialogues, imap, managesieve
from tests.support.accounts import PASSWORD, hosted_address
from tests.support.api import problem_of, running_site
from tests.support.factors import enrol_totp, make_stale
from tests.support.servers import PATIENCE
from tests.support.stores import embedded_only

__all__ = ["app", "me", "ports", "site"]


async def test_it_opens_each_mail_protocol_beside_a_second_factor_until_it_is_revoked(
    site, engine, ports, me
):
    made = await me.post("/v1/app-passwords", {"name": " Ada's phone "})
    password, address = made["password"], me.account.address
    assert re.fullmatch(r"[a-z]{4}( [a-z]{4}){4}", password)
    assert (made["name"], made["last_used_at"]) == ("Ada's phone", None)
    stored = repr(await engine.slice(APP_PASSWORDS, me.account.id, level="quorum"))
    assert not [each for each in (password, password.replace(" ", "")) if each in stored]
    await enrol_totp(engine, me.account)

    async with AsyncExitStack() as stack:
        mail = await imap.Client.connect(ports["imap"])
        stack.push_async_callback(mail.close)
        await mail.ok(f'LOGIN {address} "{password}"')
        pop = await stack.enter_async_context(dialogues.connected(ports["pop3"]))
        await pop.says(f"C: USER {address}\nS: +OK…\nC: PASS {password}\nS: +OK…")
        smtp = await stack.enter_async_context(dialogues.connected(ports["submission"]))
        await smtp.ask("HELO app.test")
        assert (await smtp.ask(f"AUTH PLAIN {dialogues.plain(me, password)}")).startswith("235")
        sieve = await stack.enter_async_context(managesieve.connected(ports["managesieve"]))
        answer = await sieve.ask(f'AUTHENTICATE "PLAIN" "{dialogues.plain(me, password)}"')
        assert "Signed in" in str(answer)

        async with running_site(engine, admin_token=ADMIN_TOKEN) as elsewhere:
            admin, url = elsewhere.client(ADMIN_TOKEN), f"/v1/admin/accounts/{address}"
            [used] = (await admin.get(f"{url}/app-passwords")).json()["items"]
            assert (used["last_protocol"], used["last_client"]) == ("managesieve", "127.0.0.1")
            age = datetime.now(UTC) - datetime.fromisoformat(used["last_used_at"])
            assert 0 <= age.total_seconds() < PATIENCE
            seen = (await admin.get(f"{url}/sign-ins")).json()["items"]
            assert [(each["protocol"], each["name"]) for each in seen if each["active"]] == [
                (protocol, "Ada's phone")
                for protocol in ("managesieve", "submission", "pop", "imap")
            ]
            assert (await admin.delete(f"{url}/app-passwords/{made['id']}")).status_code == 204
        for connection in (mail, pop, smtp, sieve):
            await asyncio.wait_for(connection.reader.read(), PATIENCE)  # to its end
    async with dialogues.connected(ports["pop3"]) as pop:
        assert (await pop.ask(f"AUTH PLAIN {dialogues.plain(me, password)}")).startswith("-ERR")


@embedded_only
async def test_it_is_taken_as_people_type_it_and_only_for_its_own_account(site, engine, me, app):
    password = (await me.post("/v1/app-passwords", {"name": "Phone"}))["password"]
    await lifecycle.add_alias(engine, me.account.id, alias := await hosted_address(engine))
    for gap in ("", "-", "\N{NO-BREAK SPACE}", " \N{EN DASH} "):
        assert await app(password.replace(" ", gap).title() + " ", address=alias.upper())
    with pytest.raises(Unauthorized):
        await app(password, address=(await site.person()).account.address)


@embedded_only
async def test_an_account_s_own_password_may_look_like_one(engine, me, app):
    await lifecycle.update(engine, me.account.id, password="abcd efgh abcd efgh abcd")
    assert await app("abcd efgh abcd efgh abcd")


@embedded_only
async def test_wrong_ones_count_as_guesses_and_lock_out_no_right_one(me, app):
    password = (await me.post("/v1/app-passwords", {"name": "Phone"}))["password"]
    for letter in "abcdefghjk"[: guessing.BY_BOTH.limit]:
        with pytest.raises(Unauthorized):
            await app(letter * 20)
    with pytest.raises(RateLimited):
        await app("z" * 20)
    assert await app(password)


@embedded_only
async def test_it_opens_nothing_but_mail(site, ports, me):
    password = (await me.post("/v1/app-passwords", {"name": "Phone"}))["password"]
    body = {"address": me.account.address, "password": password}
    assert (await site.client().post("/v1/sessions", json=body)).status_code == 401
    assert (await site.client(password).get("/v1/account")).status_code == 401
    async with managesieve.connected(ports["managesieve"]) as sieve:
        await sieve.ask(f'AUTHENTICATE "PLAIN" "{dialogues.plain(me, password)}"')
        await sieve.ask(r'PUTSCRIPT "out" "redirect \"thief@example.org\";"')
        assert "needs a session" in str(await sieve.ask('SETACTIVE "out"'))


async def test_making_one_has_its_rules_and_a_repeat_makes_no_second(engine, me, monkeypatch):
    def make(name, **headers):
        return me.http.post("/v1/app-passwords", json={"name": name}, headers=headers)

    for name in (" ", "two\nlines", "x" * 201):
        assert problem_of(await make(name)) == (422, "invalid_request")
    monkeypatch.setattr(app_passwords, "MAX_APP_PASSWORDS", 1)
    first, again = [await make("Phone", **{"Idempotency-Key": "k"}) for _ in range(2)]
    assert (again.json(), again.headers["Cache-Control"]) == (first.json(), "no-store")
    assert problem_of(await make("Tablet")) == (413, "too_large")
    await make_stale(engine, me.account)
    assert problem_of(await make("Tablet")) == (403, "confirmation_required")
    await me.delete(url := f"/v1/app-passwords/{first.json()['id']}")
    assert problem_of(await me.http.delete(url)) == (404, "not_found")


@embedded_only
@pytest.mark.parametrize("ending", ["password", "all tokens", "recovery", "suspension"])
async def test_what_shuts_out_a_thief_ends_it(site, engine, me, app, ending):
    own = await app((await me.post("/v1/app-passwords", {"name": "Phone"}))["password"])
    password, _ = await app_passwords.make(engine, me.account, name="Scanner", by_operator=True)
    operators = await app(password)
    with site.service.grants.changing(me.account.id):
        match ending:
            case "password":
                await lifecycle.update(engine, me.account.id, password="a new password")
            case "all tokens":
                await site.client(ADMIN_TOKEN).delete(f"/v1/admin/accounts/{me.account.id}/tokens")
            case "recovery":
                await recovery.recover(site.worker, me.account, recovery.Keep())
            case "suspension":
                await lifecycle.update(engine, me.account.id, suspended=True)
    assert not await sessions.still_holds(own)
    assert await sessions.still_holds(operators) == (ending == "password")


async def test_a_use_that_crosses_a_revocation_brings_nothing_back(engine, me, app):
    made = await me.post("/v1/app-passwords", {"name": "Phone"})
    await me.delete(f"/v1/app-passwords/{made['id']}")
    late = app_passwords.last_use(made["id"], "imap", "192.0.2.7")
    await engine.write(me.account.id, [late], level="quorum")
    with pytest.raises(Unauthorized):
        await app(made["password"])
    other = await me.post("/v1/app-passwords", {"name": "Tablet"})
    assert [each["id"] for each in (await me.get("/v1/app-passwords"))["items"]] == [other["id"]]


@embedded_only
async def test_the_client_is_told_when_an_app_needs_one(site, engine):
    async def is_needed(person):
        return (await person.get("/v1/mail-apps"))["needs_app_password"]

    me = await site.person(password=PASSWORD)
    assert [await is_needed(each) for each in (me, await site.person())] == [False, True]
    with site.service.grants.changing(me.account.id):
        await enrol_totp(engine, me.account)
    assert await is_needed(me)
