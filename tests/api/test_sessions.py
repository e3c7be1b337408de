import asyncio

import httpx
import pytest

from mailstore.accounts import lifecycle, tokens
from mailstore.accounts.hashes import passwords
from mailstore.accounts.sign_in.guessing import BY_BOTH
from mailstore.engines.port import Level, Put
from mailstore.schema.tables.accounts import TOKENS
from tests.support.accounts import PASSWORD, cheapen_hashes, fresh_address, fresh_client
from tests.support.api import new_account, problem_of
from tests.support.servers import eventually, serving


@pytest.fixture
async def me(site, monkeypatch):
    cheapen_hashes(monkeypatch)
    return await site.person(password=PASSWORD)


def browser(site, url="http://mail.test"):
    """It keeps cookies, and has sign-in limits of its own."""
    transport = httpx.ASGITransport(site.app, client=(fresh_client(), 1))
    return httpx.AsyncClient(transport=transport, base_url=url, headers={"User-Agent": "Lynx"})


async def sign_in(client, address, password=PASSWORD, *, split=False, **headers):
    body = {"address": address, "password": password} | ({"split_cookie": True} if split else {})
    return await client.post("/v1/sessions", json=body, headers=headers)


async def signed_in(site, me):
    client = browser(site)
    assert (await sign_in(client, me.account.address)).status_code == 201
    return client


async def status_of(client, **headers):
    return (await client.get("/v1/account", headers=headers)).status_code


@pytest.mark.parametrize("scheme", ["http", "https"])
async def test_signing_in_gives_a_token_and_a_guarded_cookie(site, me, scheme):
    client = browser(site, f"{scheme}://mail.test")
    response = await sign_in(client, me.account.address.upper())
    attributes = set(response.headers["set-cookie"].lower().split("; "))
    assert {"httponly", "samesite=strict", "path=/"} <= attributes
    assert ("secure" in attributes) == (scheme == "https")
    assert response.json()["expires_at"].endswith("Z")
    assert await status_of(client) == 200
    assert await status_of(site.client(response.json()["token"])) == 200


async def test_an_unknown_address_is_answered_like_a_wrong_password(site, me):
    wrong = await sign_in(browser(site), me.account.address, "wrong")
    assert problem_of(wrong) == (401, "unauthorized")
    assert "set-cookie" not in wrong.headers
    for address in (fresh_address(), "no address", ""):
        assert (await sign_in(browser(site), address)).json() == wrong.json()


async def test_signing_out_ends_that_session_alone(site, me):
    leaving, staying = await signed_in(site, me), await signed_in(site, me)
    copy = site.client(leaving.cookies["mailstore_session"])
    assert await status_of(copy) == 200
    assert (await leaving.delete("/v1/sessions/current")).status_code == 204
    assert not leaving.cookies
    assert (await status_of(copy), await status_of(staying)) == (401, 200)


@pytest.mark.parametrize(
    ("headers", "is_ours"),
    [
        ({"Sec-Fetch-Site": "same-origin"}, True),
        ({"Sec-Fetch-Site": "none"}, True),
        ({"Origin": "http://mail.test"}, True),
        ({"Sec-Fetch-Site": "same-site", "Origin": "http://mail.test"}, False),
        ({"Sec-Fetch-Site": "cross-site"}, False),
        ({"Origin": "http://mail.test:8000"}, False),
        ({"Origin": "http://mail.test.other.test"}, False),
        ({"Origin": "null"}, False),
    ],
)
async def test_only_our_own_pages_use_the_cookie_or_sign_in(site, me, headers, is_ours):
    client = await signed_in(site, me)
    change = await client.patch("/v1/account", json={"name": "Eve"}, headers=headers)
    again = await sign_in(browser(site), me.account.address, **headers)
    assert (change.status_code, again.status_code) == ((200, 201) if is_ours else (403, 403))
    assert await status_of(me.http, **headers) == 200  # no browser adds a bearer token by itself


async def test_a_wrong_bearer_token_does_not_fall_back_on_the_cookie(site, me):
    assert await status_of(await signed_in(site, me), Authorization="Bearer wrong") == 401


async def test_a_new_password_ends_all_sessions(site, me):
    changing, other = await signed_in(site, me), await signed_in(site, me)
    assert await status_of(other) == 200

    async def change(old, new):
        return await changing.post("/v1/account/password", json={"old": old, "new": new})

    assert problem_of(await change("wrong", "a new one")) == (403, "forbidden")
    assert problem_of(await change(PASSWORD, "")) == (422, "invalid_request")
    assert (await change(PASSWORD, "a new one")).status_code == 204
    assert [await status_of(client) for client in (changing, other, me.http)] == [401, 401, 200]
    assert (await sign_in(changing, me.account.address)).status_code == 401
    assert (await sign_in(changing, me.account.address, "a new one")).status_code == 201


async def token_made_by(site, session):
    return site.client((await session.post("/v1/tokens", json={})).json()["token"])


async def change_password(site, me, new="a new one"):
    body = {"old": PASSWORD, "new": new}
    return await (await signed_in(site, me)).post("/v1/account/password", json=body)


async def test_a_token_outlives_its_session_but_not_its_password(site, me):
    thief = await signed_in(site, me)
    stolen = await token_made_by(site, thief)
    await thief.delete("/v1/sessions/current")
    assert await status_of(stolen) == 200
    assert (await stolen.post("/v1/tokens", json={})).status_code == 403
    assert (await change_password(site, me, PASSWORD)).status_code == 204
    assert (await status_of(stolen), await status_of(me.http)) == (401, 200)
    items = (await (await signed_in(site, me)).get("/v1/tokens")).json()["items"]
    assert sorted(item["made_by"] for item in items) == ["operator", "password"]


async def test_a_token_whose_maker_was_not_recorded_ends_with_the_password(site, me, engine):
    secret, token = await tokens.issue(engine, me.account)
    put = Put(TOKENS, [(token.id, "")], ("id", "client"))
    await engine.write(me.account.id, [put], level=Level.QUORUM)
    assert (await change_password(site, me, "short")).status_code == 422
    assert await status_of(site.client(secret)) == 200
    assert (await change_password(site, me)).status_code == 204
    assert (await status_of(site.client(secret)), await status_of(me.http)) == (401, 200)


@pytest.mark.parametrize(
    ("new", "status"), [("7 chars", 422), ("e\u0301" * 7, 422), ("8 chars.", 204)]
)
async def test_a_new_password_has_eight_characters(site, me, new, status):
    assert (await change_password(site, me, new)).status_code == status


async def test_a_short_password_that_is_stored_still_signs_in(site, me, engine, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(passwords, "MIN_PASSWORD", 1)
        await lifecycle.update(engine, me.account.id, password="x")
    assert (await sign_in(browser(site), me.account.address, "x")).status_code == 201


async def test_a_session_signed_out_during_a_suspension_does_not_resume(site, me, engine):
    client = await signed_in(site, me)
    copy = site.client(client.cookies["mailstore_session"])
    await lifecycle.update(engine, me.account.id, suspended=True)
    assert (await client.delete("/v1/sessions/current")).status_code == 204
    await lifecycle.update(engine, me.account.id, suspended=False)
    assert await status_of(copy) == 401


async def test_signing_out_takes_the_cookie_of_an_ended_session_away(site, me, engine):
    client = await signed_in(site, me)
    await tokens.revoke_all(engine, me.account)
    assert (await client.delete("/v1/sessions/current")).status_code == 204
    assert not client.cookies


@pytest.mark.parametrize("split", [True, False])
async def test_without_its_key_a_cookie_can_only_sign_out(site, me, split):
    client = browser(site)
    copy = site.client((await sign_in(client, me.account.address, split=split)).json()["token"])
    assert await status_of(client) == 200
    cookie = client.cookies["mailstore_session"]
    if split:
        assert await status_of(site.client(), Cookie=f"mailstore_session={cookie}") == 401
    spoilt = {"Cookie": f"mailstore_session={cookie}; mailstore_key=signed-out"}
    assert (await status_of(site.client(), **spoilt), await status_of(copy)) == (401, 200)
    foreign = spoilt | {"Sec-Fetch-Site": "same-site"}
    assert (await site.client().delete("/v1/sessions/current", headers=foreign)).status_code == 403
    assert (await site.client().delete("/v1/sessions/current", headers=spoilt)).status_code == 204
    assert await status_of(copy) == 401


async def test_the_old_password_cannot_be_guessed_from_a_session(site, me):
    client, body = await signed_in(site, me), {"old": "a guess", "new": "mine now"}
    for _ in range(BY_BOTH.limit + 1):
        response = await client.post("/v1/account/password", json=body)
    assert problem_of(response) == (429, "rate_limited")


async def test_people_see_make_and_end_their_tokens(site, me):
    client = await signed_in(site, me)
    wish = {"name": "backup", "scopes": ["read"], "expires_at": "2099-01-01T01:00:00+01:00"}
    made = (await client.post("/v1/tokens", json=wish)).json()
    assert (made["scopes"], made["expires_at"]) == (["read"], "2099-01-01T00:00:00Z")
    backup = site.client(made.pop("token"))
    assert await status_of(backup) == 200

    items = (await client.get("/v1/tokens")).json()["items"]
    assert made in items
    assert [(item["kind"], item["name"]) for item in items if item["current"]] == [
        ("session", "Lynx")
    ]
    assert (await client.delete(f"/v1/tokens/{made['id']}")).status_code == 204
    assert await status_of(backup) == 401
    assert (await client.delete(f"/v1/tokens/{made['id']}")).status_code == 404


async def test_a_bad_wish_makes_no_token(site, me):
    client = await signed_in(site, me)
    for wish in (
        {"scopes": []},
        {"scopes": ["everything"]},
        {"expires_at": "2001-01-01T00:00:00Z"},
        {"expires_at": "2099-01-01T00:00:00"},
        {"expires_at": "9999-12-31T23:59:59-23:00"},
        {"name": "a\r\nb"},
        {"account": "another"},
    ):
        assert problem_of(await client.post("/v1/tokens", json=wish)) == (422, "invalid_request")
    assert len((await client.get("/v1/tokens")).json()["items"]) == 2


async def test_a_session_ended_elsewhere_cannot_make_a_last_token(site, me):
    client = await signed_in(site, me)
    assert await status_of(client) == 200
    await lifecycle.update(site.worker.engine, me.account.id, password="reset by the operator")
    assert (await client.post("/v1/tokens", json={})).status_code == 401


@pytest.mark.slow
async def test_two_servers_share_limits_and_revocations(store_url, engine):
    account, secret = await new_account(engine, password=PASSWORD)
    proxied = {"X-Forwarded-For": fresh_client(), "X-Forwarded-Proto": "https"}
    async with (
        serving(store_url) as first,
        serving(store_url) as second,
        first.client(secret) as one,
        second.client(secret) as two,
    ):
        assert "Secure" in (await sign_in(one, account.address, **proxied)).headers["set-cookie"]
        guesses = [sign_in(c, account.address, "a guess", **proxied) for c in [one, two] * 6]
        statuses = sorted(guess.status_code for guess in await asyncio.gather(*guesses))
        assert statuses == [401] * BY_BOTH.limit + [429] * 2
        refusal = await sign_in(two, account.address, **proxied)
        assert int(refusal.headers["retry-after"]) > 0
        assert (await sign_in(two, account.address)).status_code == 201

        async with one.stream("GET", "/v1/events") as events:
            await tokens.revoke_all(engine, account)
            assert b"state" in await events.aread()  # which returns only once the stream has ended

        async def both_refuse():
            answers = [await client.get("/v1/collections") for client in (one, two)]
            return all(answer.status_code == 401 for answer in answers)

        await eventually(both_refuse)
