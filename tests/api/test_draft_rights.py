"""The routes for drafts give a token no more than its scopes do."""

import pytest

from mailstore.accounts import tokens
from mailstore.accounts.model import ALL_SCOPES, Scope
from tests.support.api import letter, problem_of


@pytest.fixture
def lacking(site, me, engine):
    async def client(*scopes):
        secret, _ = await tokens.issue(engine, me.account, scopes=ALL_SCOPES - set(scopes))
        return site.client(secret)

    return client


@pytest.fixture
async def moved(me):
    """Received mail that is now in Drafts."""
    message = await me.add(letter("Contract", In_Reply_To="<1@a.test>"))
    return await me.change(message["id"], folder="drafts")


async def test_mail_moved_to_drafts_is_not_destroyed_without_destroy(me, lacking, moved):
    http, path = await lacking(Scope.DESTROY), f"/v1/drafts/{moved['id']}"
    for refused in (
        await http.delete(path),
        await http.put(path, json={}),
        await http.post("/v1/send", json={"draft_id": moved["id"]}),
    ):
        assert problem_of(refused) == (403, "forbidden")
    assert await me.walk() == [moved]


async def test_mail_moved_to_drafts_is_neither_sent_nor_told_of_without_read(me, lacking, moved):
    http, elsewhere = await lacking(Scope.READ), await me.add(letter())
    for id in (moved["id"], elsewhere["id"]):
        for refused in (
            await http.put(f"/v1/drafts/{id}", json={}),
            await http.post("/v1/send", json={"draft_id": id}),
        ):
            assert problem_of(refused) == (403, "forbidden")
    assert await me.walk(in_="drafts") == [moved]


@pytest.mark.parametrize("link", ["forward_id", "reply_to_id"])
async def test_draft_that_draws_on_other_mail_is_not_sent_without_read(me, lacking, link):
    body = {link: (await me.add(letter()))["id"], "to": [{"email": me.account.address}]}
    draft, http = await me.post("/v1/drafts", body), await lacking(Scope.READ)
    refused = await http.post("/v1/send", json={"draft_id": draft["id"]})
    assert problem_of(refused) == (403, "forbidden")


async def test_send_alone_saves_deletes_and_sends_its_own_drafts(me, lacking):
    http = await lacking(*ALL_SCOPES - {Scope.SEND})
    kept, dropped = [(await http.post("/v1/drafts", json={})).json()["id"] for _ in range(2)]
    assert (await http.delete(f"/v1/drafts/{dropped}")).status_code == 204
    body = {"to": [{"email": me.account.address}]}
    assert (await http.put(f"/v1/drafts/{kept}", json=body)).status_code == 200
    request = {"json": {"draft_id": kept}, "headers": {"Idempotency-Key": "k"}}
    first, again = [await http.post("/v1/send", **request) for _ in range(2)]
    assert (again.status_code, again.json()) == (202, first.json())
    await me.finished(first.json()["task"])
