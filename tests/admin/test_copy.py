import secrets
from pathlib import Path

import pytest

from mailstore.engines.connect import open_engine
from mailstore.engines.url import parse_url
from tests.support.api import Person, letter, new_account, running_site
from tests.support.servers import mailstore

pytestmark = [pytest.mark.slow, pytest.mark.cassandra]

CASES = Path(__file__).parents[1] / "mail-cases"


@pytest.fixture
async def target(cassandra_url):
    engine = await open_engine(cassandra_url)
    yield engine
    await engine.close()


@pytest.fixture
async def embedded(tmp_path):
    """A stopped store with one account, and all that the account could see there."""
    engine = await open_engine(store := str(tmp_path / "store"))
    async with running_site(engine) as site:
        me = await site.person(password="correct horse")
        mailstore("import", me.account.address, CASES / "takeout.mbox", "--store", store)
        await me.add(letter(body=secrets.token_hex(400_000)), seen=True)
        seen = await everything(me)
    await engine.close()
    return store, me, seen


async def everything(me):
    messages = await me.walk(q="in:anywhere")
    return {
        "collections": await me.get("/v1/collections"),
        "threads": await me.walk("/v1/threads"),
        "messages": messages,
        "raw": [(await me.http.get(f"/v1/messages/{m['id']}/raw")).content for m in messages],
        "found": await me.walk(q="hello"),
    }


async def test_copy_keeps_ids_states_passwords_and_tokens(
    embedded, target, cassandra_url, cassandra_session
):
    store, before, seen = embedded
    for _ in range(2):
        assert (
            mailstore("copy", "--store", store, "--to", cassandra_url).stdout
            == "Copied 1 account\n"
        )

    async with running_site(target) as site:
        site.people.append(me := Person(before.account, before.token, site.client(before.token)))
        assert await everything(me) == seen
        await me.post("/v1/sessions", {"address": me.account.address, "password": "correct horse"})
        added = await me.add(letter("After the copy"))
        changes = await me.get("/v1/changes", since=seen["collections"]["state"])
        assert changes["messages"]["created"] == [added["id"]]

    table = f"{parse_url(cassandra_url).keyspace}.changes"
    query = f"SELECT TTL(change) FROM {table} WHERE account = %s"
    assert all(ttl for (ttl,) in cassandra_session.execute(query, [me.account.id]))

    again = mailstore("copy", "--store", store, "--to", cassandra_url, check=False)
    assert (again.returncode, "has changed since" in again.stderr) == (1, True)


async def test_copy_refuses_an_address_that_is_taken(embedded, target, cassandra_url):
    store, before, _ = embedded
    await new_account(target, before.account.address)
    done = mailstore("copy", "--store", store, "--to", cassandra_url, check=False)
    assert (done.returncode, before.account.address in done.stderr) == (1, True)
    async with running_site(target) as site:
        assert (await site.client(before.token).get("/v1/account")).status_code == 401


def test_copy_makes_no_store_of_a_mistyped_path(tmp_path, cassandra_url):
    done = mailstore("copy", "--store", tmp_path / "typo", "--to", cassandra_url, check=False)
    assert (done.returncode, "There is no store" in done.stderr) == (1, True)
    assert not (tmp_path / "typo").exists()
