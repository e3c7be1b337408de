"""Pages of the origins that the operator names call the API with a token, and never the cookie."""

import pytest

from mailstore.api import cookies
from mailstore.api.cors import parse_origins
from mailstore.errors import InvalidRequest
from mailstore.service import own_account
from tests.api.calls import described
from tests.support.accounts import PASSWORD, cheapen_hashes
from tests.support.api import letter, new_account, problem_of, running_site
from tests.support.servers import serving
from tests.support.stores import embedded_only

APP = "https://app.test"
FROM_APP = {"Origin": APP}
ALLOWED = "access-control-allow-origin"


@pytest.fixture
async def site(engine):
    async with running_site(engine, cors_origins=(APP,)) as site:
        yield site


def preflight(client, origin, method="GET", path="/v1/account", headers="authorization"):
    asked = {"Access-Control-Request-Method": method, "Access-Control-Request-Headers": headers}
    return client.options(path, headers={"Origin": origin} | asked)


@embedded_only
async def test_every_route_may_be_called_with_every_header_that_it_takes(site):
    for route, operation in described().items():
        taken = [one["name"] for one in operation.get("parameters", ()) if one["in"] == "header"]
        headers = ",".join(["authorization", "content-type", *taken])
        answer = await preflight(site.client(), APP, *route.split(), headers)
        assert (answer.status_code, answer.headers[ALLOWED]) == (200, APP), route
        assert "access-control-allow-credentials" not in answer.headers


@embedded_only
async def test_answers_and_errors_of_every_layer_can_be_read_with_their_headers(
    site, me, monkeypatch
):
    raw = f"/v1/messages/{(await me.add(letter()))['id']}/raw"
    monkeypatch.delattr(own_account, "describe")
    me.http.headers.update(FROM_APP)
    answers = {
        200: await me.http.head(raw),
        206: await me.http.get(raw, headers={"Range": "bytes=0-1"}),
        401: await site.client().get(raw, headers=FROM_APP),
        405: await me.http.put(raw),
        413: await me.http.post("/v1/send", headers={"Content-Length": "99999999"}),
        422: await me.http.get(raw, headers={"Mailstore-Consistency": "most"}),
        500: await me.http.get("/v1/account"),
    }
    for_browsers = ("access-control-", "content-security-", "referrer-", "x-content-", "x-dns-")
    always_readable = {"cache-control", "content-length", "content-type"}
    for status, answer in answers.items():
        headers = answer.headers
        assert (answer.status_code, headers[ALLOWED], headers["vary"]) == (status, APP, "Origin")
        assert "access-control-allow-credentials" not in headers
        exposed = set(headers["access-control-expose-headers"].lower().split(", "))
        wanted = {name for name in headers if not name.startswith(for_browsers)} - {"vary"}
        assert wanted <= exposed | always_readable


@embedded_only
async def test_no_other_origin_is_let_in(site, me):
    for origin in ("http://app.test", "https://app.test:444", "https://app.test.x.test", "null"):
        assert ALLOWED not in (await preflight(site.client(), origin)).headers
        assert ALLOWED not in (await me.http.get("/v1/account", headers={"Origin": origin})).headers


@embedded_only
async def test_by_default_no_origin_is(engine):
    async with running_site(engine) as site:
        assert ALLOWED not in (await preflight(site.client(), APP)).headers


@embedded_only
async def test_a_named_origin_can_neither_use_the_cookie_nor_sign_in(site, monkeypatch):
    cheapen_hashes(monkeypatch)
    me, browser = await site.person(password=PASSWORD), site.client()
    browser.cookies.set(cookies.SESSION, me.token)
    assert (await browser.get("/v1/account")).is_success
    credentials = {"address": me.account.address, "password": PASSWORD}
    for headers in (FROM_APP, FROM_APP | {"Sec-Fetch-Site": "same-site"}):
        for refused in (
            await browser.get("/v1/account", headers=headers),
            await browser.post("/v1/drafts", json={}, headers=headers),
            await browser.post("/v1/sessions", json=credentials, headers=headers),
        ):
            assert problem_of(refused) == (403, "forbidden")
        assert (await me.http.post("/v1/drafts", json={}, headers=headers)).is_success


@pytest.mark.slow
@embedded_only
async def test_the_option_reaches_the_workers_and_their_event_streams(store_url, engine):
    _, token = await new_account(engine)
    async with (
        serving(store_url, "--cors-origins", "https://App.test:443/") as server,
        server.client(token) as http,
        http.stream("GET", "/v1/events", headers=FROM_APP) as events,
    ):
        assert (events.status_code, events.headers[ALLOWED]) == (200, APP)


def test_origins_are_spelled_as_browsers_spell_them():
    given = "HTTP://Localhost:80, http://[::1]:3000/,capacitor://localhost"
    assert parse_origins(given) == (
        "http://localhost",
        "http://[::1]:3000",
        "capacitor://localhost",
    )


@pytest.mark.parametrize("text", ["*", "null", "app.test", "https://*.test", "https://app.test/a"])
def test_what_is_no_single_origin_is_refused(text):
    with pytest.raises(InvalidRequest, match="--cors-origins"):
        parse_origins(text)
