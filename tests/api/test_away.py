"""A user's own vacation reply and forward."""

from dataclasses import replace

import pytest

from mailstore.accounts import directory, forwards, tokens
from mailstore.accounts.credentials import Password, Vouched
from mailstore.errors import Forbidden
from mailstore.service.access import Actor
from mailstore.service.filters import new_forwards
from tests.support.api import problem_of
from tests.support.stores import embedded_only

NOTICE = "Your mail is being forwarded to a new address"
OFF = {
    "enabled": False,
    **dict.fromkeys(("starts_at", "ends_at", "subject", "text", "html")),
    "interval": 7 * 86400,
}


async def session_of(site, person):
    secret, _ = await tokens.open_session(site.worker.engine, person.account, name="", client="::1")
    return site.client(secret)


async def notices(person):
    found = await person.walk(in_="inbox")
    assert {each["subject"] for each in found} <= {NOTICE}
    return [(await person.get(f"/v1/messages/{each['id']}"))["text"] for each in found]


async def test_the_vacation_setting_is_replaced_whole_and_can_be_put_back(me):
    assert await me.get("/v1/vacation") == OFF
    wanted = {"enabled": True, "ends_at": "2040-01-02T03:00:00+01:00", "text": "Später.\n"}
    stored = OFF | wanted | {"ends_at": "2040-01-02T02:00:00Z"}
    assert (await me.http.put("/v1/vacation", json=wanted)).json() == stored
    assert await me.get("/v1/vacation") == stored
    assert (await me.http.put("/v1/vacation", json=stored)).json() == stored
    await me.http.put("/v1/vacation", json={"enabled": False})
    assert await me.get("/v1/vacation") == OFF


@embedded_only
async def test_a_bad_vacation_setting_is_refused(me):
    for bad, code in (
        ({"starts_at": "2040-01-02T00:00:00Z", "ends_at": "2040-01-02T00:00:00Z"}, 422),
        ({"starts_at": "0001-01-01T00:00:00+10:00"}, 422),
        ({"ends_at": "2040-01-02T00:00:00"}, 422),
        ({"subject": "Away\r\nBcc: x@example.org"}, 422),
        ({"text": "\0"}, 422),
        ({"interval": 0}, 422),
        ({"interval": 10**30}, 422),
        ({"subject": "x" * 201}, 413),
        ({"html": "x" * 50_001}, 413),
    ):
        response = await me.http.put("/v1/vacation", json={"enabled": True, **bad})
        assert problem_of(response)[0] == code, bad
    assert await me.get("/v1/vacation") == OFF


async def test_a_forward_needs_a_session_and_each_new_address_leaves_a_notice(site, me):
    session, first = await session_of(site, me), {"to": ["One@x.test"], "keep_copy": False}
    assert problem_of(await me.http.put("/v1/forward", json=first)) == (403, "forbidden")
    bad = await session.put("/v1/forward", json={"to": ["one@x.test", "nobody"]})
    assert problem_of(bad) == (422, "invalid_request")
    assert await notices(me) == []

    for _ in range(2):
        answer = await session.put("/v1/forward", json=first)
        assert answer.json() == {"to": ["one@x.test"], "keep_copy": False}
    [notice] = await notices(me)
    assert "one@x.test" in notice

    # This notice stays here, although the account now keeps no copy of its mail.
    await session.put("/v1/forward", json={"to": ["one@x.test", "two@x.test"]})
    [second] = set(await notices(me)) - {notice}
    assert ("one@x.test" in second, "two@x.test" in second) == (False, True)

    await me.delete("/v1/forward")
    assert await me.get("/v1/forward") == {"to": [], "keep_copy": True}


@embedded_only
async def test_a_repeated_request_does_not_bring_back_a_forward_that_has_ended(site, me):
    session, key = await session_of(site, me), {"Idempotency-Key": "k"}
    first = await session.put("/v1/forward", json={"to": ["one@x.test"]}, headers=key)
    await me.delete("/v1/forward")
    again = await session.put("/v1/forward", json={"to": ["one@x.test"]}, headers=key)
    assert again.json() == first.json()
    assert ((await me.get("/v1/forward"))["to"], len(await notices(me))) == ([], 1)


@embedded_only
async def test_a_forward_is_the_users_own_until_an_admin_sets_it(site, me):
    engine, id = site.worker.engine, me.account.id
    await (await session_of(site, me)).put("/v1/forward", json={"to": ["one@x.test"]})
    assert (await directory.get(engine, id)).forward_is_own
    assert not (await forwards.set_forward(engine, id, ["one@x.test"])).forward_is_own


@embedded_only
async def test_a_mail_apps_password_may_add_an_address_and_a_token_may_only_keep_one(site):
    me = await site.person(quota=1)
    by_token = await site.access_of(me)
    by_password = replace(by_token, actor=Actor(me.account, Password(me.account.id, "hash")))
    kept = ["ONE@x.test", me.account.address]
    await new_forwards.permit(by_token, before=["one@x.test"], after=kept, by="a rule")
    by_provider = replace(by_token, actor=Actor(me.account, Vouched(me.account.id, "mark", 0)))
    for refused in (by_token, by_provider):
        with pytest.raises(Forbidden):
            await new_forwards.permit(refused, before=[], after=["one@x.test"], by="a rule")
    assert await notices(me) == []
    await new_forwards.permit(by_password, before=[], after=["one@x.test"], by="a rule")
    [notice] = await notices(me)
    assert "a rule" in notice
