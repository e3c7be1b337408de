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
        "signatures": {},
        "undo_send_seconds": 10,
        "quota": 10_000,
        "usage": len(raw),
        "state": (await me.get("/v1/collections"))["state"],
    }


async def test_name_and_signature_change_apart(me):
    await me.patch("/v1/account", {"name": "Åda"})
    changed = await me.patch("/v1/account", {"signature": "--\nA."})
    assert (changed["name"], changed["signature"]) == ("Åda", "--\nA.")
    assert await me.get("/v1/account") == changed


async def test_each_address_can_have_a_signature_of_its_own(site, me):
    alias, main = f"sales.{me.account.address}", me.account.address
    await lifecycle.add_alias(site.worker.engine, me.account.id, alias)
    await me.patch("/v1/account", {"signatures": {alias.upper(): "Sales\r\nTeam"}})
    await me.patch("/v1/account", {"signatures": {main: ""}, "undo_send_seconds": 0})
    shown = await me.patch("/v1/account", {"signature": "Ada"})
    assert (shown["signatures"], shown["undo_send_seconds"]) == (
        {alias: "Sales\nTeam", main: ""},
        0,
    )

    foreign = await me.http.patch("/v1/account", json={"signatures": {"bo@x.test": "Bo"}})
    assert problem_of(foreign) == (403, "forbidden")
    await lifecycle.remove_alias(site.worker.engine, me.account.id, alias)
    assert (await me.patch("/v1/account", {"signatures": {alias: None}}))["signatures"] == {
        main: ""
    }


async def test_signatures_have_a_limit_in_all(me):
    many = {me.account.address.replace("@", f"+{n}@"): "x" * 10_000 for n in range(5)}
    response = await me.http.patch("/v1/account", json={"signatures": many})
    assert problem_of(response) == (422, "invalid_request")
    assert (await me.get("/v1/account"))["signatures"] == {}


async def test_a_change_made_elsewhere_shows_at_once(site, me):
    await me.get("/v1/account")
    await lifecycle.update(site.worker.engine, me.account.id, name="Ada")
    assert (await me.get("/v1/account"))["name"] == "Ada"


@pytest.mark.parametrize(
    "body",
    [
        '{"quota": null}',
        '{"undo_send_seconds": 61}',
        '{"undo_send_seconds": -1}',
        '{"signatures": {"nobody": "A."}}',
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
