import pytest

from mailstore.accounts import lifecycle
from tests.support.api import letter, problem_of


async def test_the_account_shows_its_usage_and_state(site):
    me = await site.person(name="Ada", quota=10_000)
    await me.add(raw := letter())
    assert await me.get("/v1/account") == {
        "id": me.account.id,
        "address": me.account.address,
        "aliases": [],
        "mirrored": [],
        "administers": [],
        "name": "Ada",
        "signature": "",
        "quota": 10_000,
        "usage": len(raw),
        "state": (await me.get("/v1/collections"))["state"],
    }


async def test_name_and_signature_change_apart(me):
    await me.patch("/v1/account", {"name": "Åda"})
    changed = await me.patch("/v1/account", {"signature": "--\nA."})
    assert (changed["name"], changed["signature"]) == ("Åda", "--\nA.")
    assert await me.get("/v1/account") == changed


async def test_a_change_made_elsewhere_shows_at_once(site, me):
    await me.get("/v1/account")
    await lifecycle.update(site.worker.engine, me.account.id, name="Ada")
    assert (await me.get("/v1/account"))["name"] == "Ada"


@pytest.mark.parametrize(
    "body",
    [
        '{"quota": null}',
        '{"suspended": false}',
        '{"password": "mine now"}',
        '{"name": "a\\nb"}',
        '{"signature": "\\ud800"}',
    ],
)
async def test_nothing_else_is_ones_own_to_change(me, body):
    headers = {"Content-Type": "application/json"}
    response = await me.http.patch("/v1/account", content=body, headers=headers)
    assert problem_of(response) == (422, "invalid_request")
