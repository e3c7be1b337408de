"""Passkeys through REST, with an authenticator in software. `tests/web/` has Chromium's."""

import asyncio
import time
from dataclasses import dataclass, replace
from types import SimpleNamespace

import httpx
import pytest

from mailstore.accounts import directory, lifecycle
from mailstore.accounts.factors import store
from mailstore.accounts.model import Account
from mailstore.accounts.passkeys import challenges
from mailstore.accounts.sign_in import links
from mailstore.admin.backups import owners
from mailstore.service import removal
from tests.support.accounts import PASSWORD, cheapen_hashes, fresh_account
from tests.support.api import problem_of, running_site
from tests.support.authenticators import Authenticator
from tests.support.factors import make_stale
from tests.support.stores import embedded_only

ADD, SIGN_IN = "/v1/factors/passkeys", "/v1/sessions/passkey"
CONFIRM = "/v1/sessions/current/passkey"
REFUSED = (401, "unauthorized")


@dataclass
class User:
    account: Account
    http: httpx.AsyncClient
    key: Authenticator

    @property
    def first_step(self):
        return {"address": self.account.address, "password": PASSWORD}


@pytest.fixture(autouse=True)
def cheap(monkeypatch):
    cheapen_hashes(monkeypatch)


async def options_for(http, path, body=None):
    response = await http.post(f"{path}/options", json=body or {})
    assert response.status_code == 200, response.text
    return response.json()["options"]


async def add(http, key, **more):
    return await http.post(
        ADD, json={"credential": key.create(await options_for(http, ADD)), **more}
    )


async def answer(http, path, credential):
    return await http.post(path, json={"credential": credential})


async def sign_in(site, key, first_step=None):
    http = site.client()
    return await answer(http, SIGN_IN, key.get(await options_for(http, SIGN_IN, first_step)))


def session_of(site, response):
    assert response.status_code == 201, response.text
    return site.client(response.json()["token"])


async def newcomer(site, key=None):
    account = await fresh_account(site.worker.engine, password=PASSWORD)
    user = User(account, site.client(), key or Authenticator())
    user.http = session_of(site, await site.client().post("/v1/sessions", json=user.first_step))
    return user


async def enrolled(site, key=None):
    user = await newcomer(site, key)
    assert (added := await add(user.http, user.key)).status_code == 201, added.text
    return user


async def test_a_passkey_is_added_signs_in_both_ways_confirms_and_is_removed(site):
    ada = await newcomer(site)
    added = (await add(ada.http, ada.key, name=" Phone ")).json()
    assert added["recovery_codes"]
    refusal = await site.client().post("/v1/sessions", json=ada.first_step)
    assert problem_of(refusal) == (401, "second_factor_required")
    assert "passkey" in refusal.json()["methods"]

    for first_step in (None, ada.first_step):
        response = await sign_in(site, ada.key, first_step)
        http = session_of(site, response)
        assert response.cookies["mailstore_session"]
        assert (await http.get("/v1/account")).json()["address"] == ada.account.address
    (listed,) = (await http.get("/v1/factors")).json()["items"]
    assert (listed["id"], listed["name"]) == (added["id"], "Phone")
    assert listed["last_used_at"]

    await make_stale(site.worker.engine, ada.account)
    assert problem_of(await http.post(f"{ADD}/options")) == (403, "confirmation_required")
    confirmed = await answer(http, CONFIRM, ada.key.get(await options_for(http, CONFIRM)))
    assert confirmed.status_code == 204
    assert len((await options_for(http, ADD))["excludeCredentials"]) == 1
    assert problem_of(await add(http, ada.key)) == (409, "conflict")
    assert (await add(http, spare := Authenticator())).json()["recovery_codes"] == []

    assert (await http.delete(f"/v1/factors/{added['id']}")).status_code == 204
    assert problem_of(await sign_in(site, ada.key)) == REFUSED
    assert (await sign_in(site, spare)).status_code == 201


async def test_an_answer_works_once_among_all_workers(site, engine):
    ada = await enrolled(site)
    async with running_site(engine) as other:
        credential = ada.key.get(await options_for(site.client(), SIGN_IN))
        tries = [answer(each.client(), SIGN_IN, credential) for each in (site, other, other)]
        assert sorted(each.status_code for each in await asyncio.gather(*tries)) == [201, 401, 401]
        assert problem_of(await answer(other.client(), SIGN_IN, credential)) == REFUSED


@embedded_only
async def test_a_wrong_answer_is_refused_and_logged(site, monkeypatch, caplog):
    ada, bob = await enrolled(site, Authenticator(count=0)), await enrolled(site)
    http, key = site.client(), ada.key
    copy = replace(key)
    assert (await sign_in(site, key)).status_code == 201
    wrong_keys = [
        copy,  # its count has fallen behind
        replace(key, key=bob.key.key),
        replace(key, user_handle=bob.key.user_handle),
        replace(key, user_handle=None),
        replace(key, user_handle="AAAA"),
        replace(key, origin="https://localhost.example"),
        replace(key, origin="http://sub.localhost:8080"),
        replace(key, in_a_frame=True),
    ]
    for wrong in wrong_keys:
        assert problem_of(await sign_in(site, wrong)) == REFUSED, wrong
    assert caplog.messages.count("Sign-in failed") == len(wrong_keys)
    for wrong in (bob.key, replace(bob.key, user_handle=None), replace(key, user_handle="AAAA")):
        assert problem_of(await sign_in(site, wrong, ada.first_step)) == REFUSED

    wrong_options = [
        await options_for(http, SIGN_IN) | {"rpId": "example.org"},
        await options_for(http, SIGN_IN) | {"challenge": "A" * 43},
        await options_for(http, SIGN_IN) | {"challenge": ""},
        await options_for(ada.http, CONFIRM),
    ]
    for options in wrong_options:
        assert problem_of(await answer(http, SIGN_IN, key.get(options))) == REFUSED, options

    late, later = key.get(await options_for(http, SIGN_IN)), time.time() + challenges.LIFETIME
    with monkeypatch.context() as patch:
        patch.setattr(challenges, "time", SimpleNamespace(time=lambda: later))
        assert problem_of(await answer(http, SIGN_IN, late)) == REFUSED
    assert (await sign_in(site, key)).status_code == 201


@embedded_only
async def test_a_malformed_answer_is_refused_and_turns_nothing_on(site):
    ada, bob = await newcomer(site), await enrolled(site)
    for junk in (None, 7, "", "!", "e30", "A" * 50_000):
        for field in ("clientDataJSON", "attestationObject"):
            made = ada.key.create(await options_for(ada.http, ADD))
            made["response"][field] = junk
            assert problem_of(await answer(ada.http, ADD, made)) == (422, "invalid_request")
        for field in ("clientDataJSON", "authenticatorData", "signature", "userHandle"):
            signed = bob.key.get(await options_for(site.client(), SIGN_IN))
            signed["response"][field] = junk
            assert problem_of(await answer(site.client(), SIGN_IN, signed)) == REFUSED
    assert (await ada.http.get("/v1/factors")).json()["items"] == []

    made = ada.key.create(await options_for(ada.http, ADD))
    misnamed = await ada.http.post(ADD, json={"credential": made, "name": "two\nlines"})
    assert problem_of(misnamed) == (422, "invalid_request")
    assert (await answer(ada.http, ADD, made)).status_code == 201


@embedded_only
async def test_a_key_that_is_only_touched_needs_the_present_password(site):
    ada, http = await enrolled(site, Authenticator(verifies=False)), site.client()
    assert problem_of(await sign_in(site, ada.key)) == REFUSED
    forgetful = replace(ada.key, user_handle=None)
    assert (await sign_in(site, forgetful, ada.first_step)).status_code == 201

    wrong = await http.post(f"{SIGN_IN}/options", json=ada.first_step | {"password": "a guess"})
    assert problem_of(wrong) == REFUSED
    nosy = await http.post(f"{SIGN_IN}/options", json={"address": ada.account.address})
    assert problem_of(nosy) == (422, "invalid_request")
    keyless = await http.post(f"{SIGN_IN}/options", json=(await newcomer(site)).first_step)
    assert problem_of(keyless) == (409, "conflict")

    options = await options_for(http, SIGN_IN, ada.first_step)
    await lifecycle.update(site.worker.engine, ada.account.id, password="another password")
    assert problem_of(await answer(http, SIGN_IN, ada.key.get(options))) == REFUSED


@embedded_only
async def test_a_sessions_challenge_works_only_in_it_and_with_its_accounts_passkey(site):
    ada, bob = await enrolled(site), await enrolled(site)
    other = session_of(site, await sign_in(site, ada.key))
    made = Authenticator().create(await options_for(ada.http, ADD))
    assert problem_of(await answer(other, ADD, made)) == (422, "invalid_request")

    await make_stale(site.worker.engine, ada.account)
    for wrong in (
        ada.key.get(await options_for(ada.http, CONFIRM)),
        ada.key.get(await options_for(site.client(), SIGN_IN)),
        bob.key.get(await options_for(other, CONFIRM)),
    ):
        assert problem_of(await answer(other, CONFIRM, wrong)) == (403, "forbidden")
    assert problem_of(await other.post(f"{ADD}/options")) == (403, "confirmation_required")


@embedded_only
async def test_an_account_that_is_suspended_or_has_no_password_stays_shut(site, engine):
    ada = await enrolled(site)
    await lifecycle.update(engine, ada.account.id, suspended=True)
    assert problem_of(await sign_in(site, ada.key)) == (403, "forbidden")
    await lifecycle.update(engine, ada.account.id, suspended=False, password=None)
    assert problem_of(refusal := await sign_in(site, ada.key)) == REFUSED
    assert "has no password" in refusal.text


@embedded_only
async def test_a_new_password_shuts_out_a_passkey_until_it_has_followed_it(site, engine):
    ada, intruders = await enrolled(site), Authenticator()
    assert (await add(ada.http, intruders)).status_code == 201
    _, link = await links.make(engine, await directory.get(engine, ada.account.id))
    await links.use(engine, link, "another password")
    assert "The password has changed" in (await sign_in(site, ada.key)).text

    first_step = ada.first_step | {"password": "another password"}
    assert (await sign_in(site, ada.key, first_step)).status_code == 201
    assert (await sign_in(site, ada.key)).status_code == 201
    assert problem_of(await sign_in(site, intruders)) == REFUSED


@embedded_only
async def test_an_account_that_is_made_again_keeps_its_passkey_as_a_second_step(site, engine):
    ada = await enrolled(site)
    then = await directory.get(engine, ada.account.id)
    held = await store.of(engine, then)
    await removal.remove(site.worker, then.id, grace=0)
    assert problem_of(await sign_in(site, ada.key)) == REFUSED
    again, _ = await owners.make_again(engine, replace(then, password_hash=None), held)
    await lifecycle.update(engine, again.id, password=PASSWORD)  # a cheapened hash is not adopted
    assert (await sign_in(site, ada.key, ada.first_step)).status_code == 201


@embedded_only
async def test_passkeys_belong_to_the_public_host(engine):
    async with running_site(engine, public_host="Mail.Example.com") as site:
        ada = await enrolled(site, Authenticator(origin="https://mail.example.com"))
        assert (await sign_in(site, ada.key)).status_code == 201
        for origin in ("http://mail.example.com", "https://a.mail.example.com", "http://localhost"):
            assert problem_of(await sign_in(site, replace(ada.key, origin=origin))) == REFUSED
        page = {"Origin": "http://mail.test"}
        early = await site.client().post(f"{SIGN_IN}/options", json={}, headers=page)
        assert early.json()["detail"] == "Passkeys work only at https://mail.example.com."


@embedded_only
async def test_one_client_gets_only_so_many_challenges(site, monkeypatch):
    monkeypatch.setattr(challenges, "BY_CLIENT", replace(challenges.BY_CLIENT, limit=1))
    await options_for(site.client(), SIGN_IN)
    response = await site.client().post(f"{SIGN_IN}/options", json={})
    assert problem_of(response) == (429, "rate_limited")
