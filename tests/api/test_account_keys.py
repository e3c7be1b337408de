"""Idempotency-Key on the routes for accounts and tokens."""

import asyncio
import secrets
from itertools import count

import pytest

from mailstore.engines.port import Level
from mailstore.schema.tables.accounts import ACCOUNT_RECEIPTS, TOKENS
from tests.support.accounts import PASSWORD, cheapen_hashes, fresh_address, hosted_address
from tests.support.api import problem_of, running_site
from tests.support.faults import FaultyEngine

ACCOUNTS = "/v1/admin/accounts"
ADMIN_TOKEN = "the operator's"


@pytest.fixture
async def site(engine, monkeypatch):
    cheapen_hashes(monkeypatch)
    async with running_site(engine, admin_token=ADMIN_TOKEN) as site:
        yield site


@pytest.fixture
def admin(site):
    return site.client(ADMIN_TOKEN)


@pytest.fixture
async def url(admin):
    made = await admin.post(ACCOUNTS, json={"address": fresh_address(), "password": PASSWORD})
    return f"{ACCOUNTS}/{made.json()['address']}"


@pytest.fixture
async def session(site, url):
    credentials = {"address": url.rpartition("/")[2], "password": PASSWORD}
    return site.client((await site.client().post("/v1/sessions", json=credentials)).json()["token"])


def keyed(client, method, url, body=None):
    """A request that can be sent again and again, with one key."""
    headers = {"Idempotency-Key": secrets.token_hex(8)}
    return lambda body=body: client.request(method, url, json=body, headers=headers)


async def same_answer(send, times=2):
    answers = await asyncio.gather(*(send() for _ in range(times)))
    assert answers[0].is_success, answers[0].text
    assert {(each.status_code, each.text) for each in (*answers, await send())} == {
        (answers[0].status_code, answers[0].text)
    }
    return answers[0]


async def test_an_account_is_made_once_and_its_key_fits_no_other_request(admin):
    new = {"address": fresh_address(), "password": PASSWORD}
    send = keyed(admin, "POST", ACCOUNTS, new)
    assert problem_of(await send({"address": "no address"})) == (422, "invalid_request")
    assert (await same_answer(send)).json()["has_password"]
    for other in ({"address": fresh_address()}, {"password": "another one"}, {"password": None}):
        assert "Idempotency-Key" in (await send(new | other)).text


async def test_a_late_repeat_undoes_nothing(site, admin, session, url):
    alias = await hosted_address(site.worker.engine)
    spare = (await session.post("/v1/tokens", json={})).json()
    sends = [
        keyed(admin, "PATCH", url, {"quota": 5}),
        keyed(session, "PATCH", "/v1/account", {"name": "Ada"}),
        keyed(admin, "POST", f"{url}/aliases", {"alias": alias}),
        keyed(admin, "DELETE", f"{url}/aliases/{alias}"),
        keyed(session, "DELETE", f"/v1/tokens/{spare['id']}"),
    ]
    firsts = [(await same_answer(send, 1)).text for send in sends]
    now = (await admin.patch(url, json={"quota": 9, "name": "Eve"})).json()
    assert [(await send()).text for send in reversed(sends)] == firsts[::-1]
    assert (await admin.get(url)).json() == now


async def test_a_repeated_removal_spares_the_next_holder_of_the_address(admin, url):
    remove = keyed(admin, "DELETE", url)
    assert (await remove()).status_code == 204
    await admin.post(ACCOUNTS, json={"address": url.rpartition("/")[2]})
    assert (await remove()).status_code == 204
    assert (await admin.get(url)).status_code == 200


@pytest.mark.parametrize("by_operator", [False, True])
async def test_a_repeat_shows_the_same_token_whose_secret_is_not_stored(
    engine, site, admin, session, url, by_operator
):
    client, path = (admin, f"{url}/tokens") if by_operator else (session, "/v1/tokens")
    send = keyed(client, "POST", path, {"name": "backup"})
    made = (await same_answer(send)).json()
    assert (await site.client(made["token"]).get("/v1/account")).status_code == 200
    listed = (await client.get(path)).json()["items"]
    assert [each["id"] for each in listed if each["kind"] == "token"] == [made["id"]]
    for table in (ACCOUNT_RECEIPTS, TOKENS):
        assert made["token"] not in str([row async for row in engine.scan(table, level=Level.ONE)])

    await client.delete(f"{path}/{made['id']}")
    assert (await send()).json() == made
    assert (await site.client(made["token"]).get("/v1/account")).status_code == 401


@pytest.mark.parametrize("making", ["account", "token"])
async def test_a_repeat_finishes_what_stopped_at_any_step(engine, admin, url, making):
    faulty = FaultyEngine(engine)
    async with running_site(faulty, admin_token=ADMIN_TOKEN) as shaky:
        for step in count():
            path, body = f"{url}/tokens", {"name": str(step)}
            if making == "account":
                path, body = ACCOUNTS, {"address": fresh_address()}
            headers = {"Idempotency-Key": secrets.token_hex(8)}
            faulty.fail(step, after=True, times=100)
            first = await shaky.client(ADMIN_TOKEN).post(path, json=body, headers=headers)
            faulty.reset()
            again = await admin.post(path, json=body, headers=headers)
            assert again.status_code == 201, again.text
            if first.is_success:
                break
    assert step > 5
    assert first.json() == again.json()
    if making == "token":
        assert len((await admin.get(path)).json()["items"]) == step + 1
