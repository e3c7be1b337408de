import pytest

from mailstore.engines.connect import open_engine
from tests.support.accounts import (
    PASSWORD,
    cheapen_hashes,
    fresh_domain,
    hosted_address,
    rows_in,
)
from tests.support.api import Person, letter, problem_of, running_site

ACCOUNTS = "/v1/admin/accounts"
ADMIN_TOKEN = "the operator's"
STORE_NOTES = ("wakeups", "task_clocks", "account_tallies", "domains", "admin_actions")


@pytest.fixture
async def site(own_store_url, monkeypatch):
    cheapen_hashes(monkeypatch)
    engine = await open_engine(own_store_url)
    async with running_site(engine, admin_token=ADMIN_TOKEN) as site:
        yield site
    await engine.close()


@pytest.fixture
def admin(site):
    return Person(None, ADMIN_TOKEN, site.client(ADMIN_TOKEN))


async def sign_in(site, address):
    return await site.client().post("/v1/sessions", json={"address": address, "password": PASSWORD})


@pytest.mark.parametrize("unset", [None, ""])
async def test_the_routes_are_off_without_a_token(engine, unset):
    async with running_site(engine, admin_token=unset) as site:
        response = await site.client().get(ACCOUNTS, headers={"Authorization": "Bearer "})
    assert problem_of(response) == (404, "not_found")


async def test_an_account_is_made_once_and_found_by_id_or_address(site, admin):
    new = {"address": "Ada@Example.com", "password": PASSWORD, "name": "Ada", "quota": 99}
    made = await admin.post(ACCOUNTS, new)
    assert (made["address"], made["quota"], made["has_password"]) == ("ada@example.com", 99, True)
    assert "argon2" not in str(made)
    assert await admin.get(f"{ACCOUNTS}/{made['id']}") == made
    assert await admin.get(f"{ACCOUNTS}/ADA@example.com") == made
    assert (await sign_in(site, "ada@example.com")).status_code == 201
    assert problem_of(await admin.http.post(ACCOUNTS, json=new)) == (409, "conflict")
    for unknown in ("bob@example.com", "0" * 32, "x"):
        for method in ("GET", "DELETE"):
            response = await admin.http.request(method, f"{ACCOUNTS}/{unknown}")
            assert problem_of(response) == (404, "not_found")


async def test_accounts_are_listed_in_pages(admin):
    for name in "cab":
        await admin.post(ACCOUNTS, {"address": f"{name}@example.com"})
    first = await admin.get(ACCOUNTS, limit=2)
    last = await admin.get(ACCOUNTS, limit=2, after=first["next"])
    assert [item["address"][0] for item in first["items"] + last["items"]] == ["a", "b", "c"]
    assert (first["total"], last["next"]) == (3, None)


async def test_aliases_come_and_go(site, admin, me):
    aliases = [f"@{fresh_domain()}", await hosted_address(site.worker.engine, "sales/europe")]
    for alias in aliases:
        await admin.post(f"{ACCOUNTS}/{me.account.id}/aliases", {"alias": alias})
    assert (await me.get("/v1/account"))["aliases"] == aliases
    for alias in aliases:
        await admin.delete(f"{ACCOUNTS}/{me.account.id}/aliases/{alias}")
    assert (await me.get("/v1/account"))["aliases"] == []


async def test_a_quota_holds_at_once_and_still_lets_mail_be_read_and_deleted(admin, me):
    message = await me.add(letter())
    await admin.patch(f"{ACCOUNTS}/{me.account.id}", {"quota": 1})
    assert problem_of(await me.http.post("/v1/messages", content=letter())) == (507, "over_quota")
    await me.get(f"/v1/messages/{message['id']}")
    await me.delete(f"/v1/messages/{message['id']}")
    await admin.patch(f"{ACCOUNTS}/{me.account.id}", {"quota": None})
    await me.add(letter())


async def test_suspension_stops_every_session_and_token_but_not_mail(site, admin):
    me, other = await site.person(password=PASSWORD), await site.person()
    address, to_me = me.account.address, {"to": [{"email": me.account.address}]}
    session = site.client((await sign_in(site, address)).json()["token"])
    assert (await session.get("/v1/account")).is_success

    await admin.patch(f"{ACCOUNTS}/{address}", {"suspended": True})
    assert problem_of(await sign_in(site, address)) == (403, "forbidden")
    assert problem_of(await session.get("/v1/account")) == (401, "unauthorized")
    assert problem_of(await me.http.post("/v1/send", json=to_me)) == (401, "unauthorized")
    assert problem_of(await me.http.get("/v1/messages")) == (401, "unauthorized")
    await other.finished((await other.post("/v1/send", to_me))["task"])

    await admin.patch(f"{ACCOUNTS}/{address}", {"suspended": False})
    assert (await me.collections())["inbox"]["total"] == 1
    assert (await session.get("/v1/account")).is_success


async def test_tokens_are_made_listed_and_ended(site, admin, me):
    path = f"{ACCOUNTS}/{me.account.id}/tokens"
    made = await admin.post(path, {"scopes": ["read"]})
    reader = site.client(made.pop("token"))
    assert (await reader.get("/v1/collections")).is_success
    assert made in (await admin.get(path))["items"]
    await admin.delete(f"{path}/{made['id']}")
    assert (await reader.get("/v1/collections")).status_code == 401

    await me.collections()
    await admin.delete(path)
    assert (await me.http.get("/v1/collections")).status_code == 401


@pytest.mark.slow
async def test_of_a_well_used_account_removal_leaves_only_the_head(site, admin):
    me = await site.person(password=PASSWORD)
    address = me.account.address
    await admin.post(f"{ACCOUNTS}/{address}/aliases", {"alias": "alias@example.com"})
    await sign_in(site, address)
    folder = await me.make("folder", "Letters")
    for n in range(70):  # enough for a run of the search index
        await me.add(letter(f"Number {n}", Message_ID=f"<{n}@example.org>"), folder=folder)
    await me.get("/v1/messages", q="number")
    await me.get("/v1/addresses")
    await me.http.post("/v1/uploads", content=b"a file", headers={"Idempotency-Key": "once"})
    await me.post("/v1/drafts", {"subject": "Unsent"})
    await me.finished((await me.post("/v1/send", {"to": [{"email": address}]}))["task"])
    await site.service.indexer.wake(me.account.id)
    await site.worker.settle()
    used = {table for table, _, _ in await rows_in(site.worker.engine)}
    assert {"messages", "parcels", "tasks", "allowances", "receipts", "search_manifests"} <= used

    await admin.delete(f"{ACCOUNTS}/{address}")
    assert problem_of(await me.http.get("/v1/collections")) == (401, "unauthorized")
    # The store's own notes hold only times, numbers and ids. Domains and the record stay.
    rows = [row for row in await rows_in(site.worker.engine) if row[0] not in STORE_NOTES]
    rows = [row for row in rows if (row[0], row[2][0]) != ("domain_index", "retired")]
    assert [(table, partition) for table, partition, _ in rows] == [("heads", me.account.id)]
