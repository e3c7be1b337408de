"""Every route in the OpenAPI description refuses whom it should."""

from itertools import combinations

import pytest

from mailstore.accounts import tokens
from mailstore.accounts.model import ALL_SCOPES, Scope
from tests.api.calls import (
    ADMIN_TOKEN,
    BY_PASSKEY,
    BY_PROVIDER,
    CALLS,
    ENDLESS,
    NOT_IDS,
    PUBLIC,
    client_with,
    described,
    furnished,
)
from tests.support.accounts import cheapen_hashes
from tests.support.api import problem_of, running_site
from tests.support.stores import embedded_only


def test_every_route_has_a_call_and_is_described_as_it_behaves():
    routes = described()
    for route in routes.keys() - PUBLIC:
        calls = [call for call in CALLS if call.is_for(route)]
        assert calls, f"{route} has no entry in CALLS"
        ((scheme, scopes),) = routes[route]["security"][0].items()
        for call in calls:
            assert scheme == ("admin_token" if call.needs == "admin" else "token"), route
            assert set(scopes) <= call.scopes, route
    assert all(any(map(call.is_for, routes)) for call in CALLS)
    assert not any("security" in routes[route] for route in PUBLIC)


@pytest.fixture
async def site(engine, monkeypatch):
    cheapen_hashes(monkeypatch)
    async with running_site(engine, admin_token=ADMIN_TOKEN, public_host="mail.test") as site:
        yield site


async def entitled(site, person, call):
    """A client with what the call needs, and no more."""
    if "webhook" in call.blanks:  # no other token sees it
        return person.http
    match call.needs:
        case "admin":
            return site.client(ADMIN_TOKEN)
        case "session":
            return await signed_in(site, person)
    return await client_with(site, person, map(Scope, call.scopes))


async def signed_in(site, person):
    engine, account = site.worker.engine, person.account
    return site.client((await tokens.open_session(engine, account, name="", client="::1"))[0])


async def made(site, person, things, call):
    client = await entitled(site, person, call)
    prepared = await call.prepare(client) if call.prepare else {}
    return await call.send(client, things | prepared)


async def all_of(person):
    """Any change to a mailbox moves its state."""
    return await person.get("/v1/account")


async def test_every_route_refuses_a_missing_or_ended_token(site):
    me, things = await furnished(site, "mine")
    before = await all_of(me)
    revoked, token = await tokens.issue(site.worker.engine, me.account)
    await tokens.revoke(site.worker.engine, me.account, token.id)
    for call in CALLS:
        wrong_kind = () if call.needs == "admin" else (ADMIN_TOKEN,)
        for secret in (None, "made up", revoked, *wrong_kind):
            response = await call.send(site.client(secret), things)
            assert problem_of(response) == (401, "unauthorized"), call
    assert await all_of(me) == before


async def test_every_route_refuses_a_token_without_its_scope(site):
    me, things = await furnished(site, "mine")
    before = await all_of(me)
    lacking = {scope.value: await client_with(site, me, ALL_SCOPES - {scope}) for scope in Scope}
    lacking["session"] = me.http
    for call in CALLS:
        for need in call.scopes:
            assert problem_of(await call.send(lacking[need], things)) == (403, "forbidden"), call
    assert await all_of(me) == before


@pytest.mark.slow
@embedded_only
async def test_no_other_scopes_add_up_to_the_one_that_a_route_needs(site):
    me, things = await furnished(site, "mine")
    before = await all_of(me)
    for scopes in (set(some) for size in (1, 2, 3) for some in combinations(Scope, size)):
        client = await client_with(site, me, scopes)
        for call in CALLS:
            if call.needs != "admin" and not call.scopes <= scopes:
                assert (await call.send(client, things)).status_code == 403, (call, scopes)
    assert await all_of(me) == before


@pytest.mark.slow
async def test_every_route_refuses_anothers_ids_and_takes_ones_own(site):
    other, theirs = await furnished(site, "classified")
    me, mine = await furnished(site, "mine")
    before, unchanged = await all_of(other), await all_of(me)
    for call in CALLS:
        for blank in call.blanks - NOT_IDS:
            client = await entitled(site, me, call)
            response = await call.send(client, mine | {blank: theirs[blank]})
            assert response.status_code in (404, *call.or_else), (call, blank, response.text)
            assert "classified" not in response.text, (call, blank)
            if response.is_success:
                assert not response.json().get("items"), (call, blank)
                assert not response.json().get("changed"), (call, blank)
            assert await all_of(me) == unchanged, (call, blank)

    # So the refusals above, and in the other tests, were for the reason that they name.
    for call in CALLS:
        if call.line in {ENDLESS, *BY_PASSKEY, *BY_PROVIDER}:
            continue
        if call.prepare or (response := await made(site, me, mine, call)).is_client_error:
            me, mine = await furnished(site, "mine")  # earlier calls used up what this one needs
            response = await made(site, me, mine, call)
        assert response.is_success, (call, response.text)
    assert await all_of(other) == before
