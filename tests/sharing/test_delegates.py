"""A delegate in a shared mailbox, through REST."""

import asyncio

import pytest

from mailstore.accounts import lifecycle, shares
from mailstore.accounts.model import Scope
from mailstore.accounts.shares import Rights
from mailstore.accounts.sign_in import revocations
from mailstore.errors import Forbidden
from mailstore.service import mailboxes, sessions, submitting, sync
from tests.api.calls import client_with
from tests.support.api import Person, letter, problem_of
from tests.support.later import make_due, ring, scheduled
from tests.support.servers import PATIENCE, eventually
from tests.support.stores import embedded_only

FORBIDDEN = (403, "forbidden")
PICTURED = letter(
    Content_Type="multipart/related; boundary=b",
    body="--b\r\nContent-Type: text/html\r\n\r\n<img src='cid:p'>\r\n"
    "--b\r\nContent-Type: image/png\r\nContent-ID: <p>\r\n\r\npixels\r\n--b--",
)


class Visitor(Person):
    """Each of their requests names another's mailbox."""

    async def get(self, path, **params):
        return await super().get(path, mailbox=self.http.params["mailbox"], **params)


async def let_in(site, owner, rights, person=None):
    person = person or await site.person()
    await shares.grant(site.worker.engine, owner.account, person.account, rights)
    http = site.client(person.token)
    http.params = {"mailbox": owner.account.id}
    return Visitor(person.account, person.token, http)


async def test_a_delegate_gains_and_loses_rights_from_one_request_to_the_next(site, me):
    message = f"/v1/messages/{(await me.add(letter('Help')))['id']}"
    ann, engine = await let_in(site, me, Rights.READ), site.worker.engine
    at_home = site.client(ann.token)
    assert [each["subject"] for each in await ann.walk()] == ["Help"]
    assert (await at_home.get("/v1/messages")).json()["items"] == []
    listed = (await at_home.get("/v1/mailboxes")).json()["mailboxes"]
    assert [(each["id"], each["rights"], each["unread"]) for each in listed] == [
        (ann.account.id, "owner", 0),
        (me.account.id, "read", 1),
    ]
    state = {"Mailstore-Min-State": (await me.get("/v1/account"))["state"]}
    by_address = {"mailbox": me.account.address.upper()}
    assert (await at_home.get(message, params=by_address, headers=state)).is_success
    assert problem_of(await ann.http.patch(message, json={"seen": True})) == FORBIDDEN

    await let_in(site, me, Rights.ORGANISE, ann)
    assert (await ann.patch(message, {"seen": True}))["seen"]
    assert problem_of(await ann.http.post("/v1/uploads", content=b"x")) == FORBIDDEN
    reader = await client_with(site, ann, [Scope.READ])
    assert problem_of(await reader.patch(message, json={}, params=by_address)) == FORBIDDEN

    await lifecycle.update(engine, me.account.id, suspended=True)
    assert problem_of(await ann.http.get(message)) == FORBIDDEN
    await lifecycle.update(engine, me.account.id, suspended=False)
    await lifecycle.rename(engine, ann.account.id, f"new.{ann.account.address}")
    assert (await ann.http.get(message)).is_success

    await shares.revoke(engine, me.account.id, ann.account.id)
    names = (me.account.id, me.account.address, "0" * 32, "nobody@example.com", "", "?")
    answers = [await at_home.get("/v1/account", params={"mailbox": name}) for name in names]
    assert {(each.status_code, each.json()["detail"]) for each in answers} == {
        (403, "That mailbox is not shared with you.")
    }
    assert len((await at_home.get("/v1/mailboxes")).json()["mailboxes"]) == 1


@embedded_only
async def test_the_account_stays_the_owners_and_a_share_is_not_passed_on(site, me):
    ann = await let_in(site, me, Rights.SEND)
    for path in ("forward", "rules", "scripts", "webhooks", "tokens", "shares"):
        assert problem_of(await ann.http.get(f"/v1/{path}")) == FORBIDDEN, path
    assert problem_of(await ann.http.patch("/v1/account", json={"name": "A"})) == FORBIDDEN
    assert problem_of(await ann.http.post("/v1/destroyed/erase", json={"all": True})) == FORBIDDEN
    bob = await let_in(site, ann, Rights.SEND)
    inside = await mailboxes.enter(await site.access_of(bob), ann.account.id)
    with pytest.raises(mailboxes.NotShared):
        await mailboxes.enter(inside, me.account.id)


@embedded_only
async def test_inline_images_load_for_the_owner_and_for_a_delegate(site, me):
    added, ann = await me.add(PICTURED), await let_in(site, me, Rights.READ)
    message = f"/v1/messages/{added['id']}"
    for person in (me, ann, me):  # the second and third meet the cache
        for html in (
            (await person.get(message))["html"],
            (await person.http.get(f"{message}/html")).text,
            (await person.get("/v1/messages", view="full"))["items"][0]["html"],
            (await person.get(f"/v1/threads/{added['thread_id']}", view="full"))["messages"][0][
                "html"
            ],
        ):
            url = html.partition('src="')[2].partition('"')[0]
            assert (await site.client(person.token).get(url)).content == b"pixels"
            assert ("mailbox=" in url) == (person is ann)


async def test_sent_mail_records_which_delegate_sent_it(site, me):
    ann, bob = await let_in(site, me, Rights.SEND), await let_in(site, me, Rights.SEND)
    body, key = {"to": [{"email": me.account.address}]}, {"Idempotency-Key": "1"}
    for person in (me, ann, bob, ann):  # one key, but each has keys of their own
        assert (await person.http.post("/v1/send", json=body, headers=key)).is_success
    raw = letter(sender=me.account.address, to=me.account.address)
    assert (await bob.http.post("/v1/send/raw", content=raw)).is_success
    posing = letter(sender=bob.account.address, to=me.account.address)
    assert problem_of(await bob.http.post("/v1/send/raw", content=posing)) == FORBIDDEN
    sent = await me.walk(in_="sent")
    senders = [None, ann.account.address, bob.account.address, bob.account.address]
    assert [each.get("sent_by") for each in reversed(sent)] == senders
    assert {each["from"]["email"] for each in sent} == {me.account.address}

    own = await site.access_of(ann)
    assert (await mailboxes.to_send_as(own, me.account.address)).account.id == me.account.id
    assert (await mailboxes.to_send_as(own, bob.account.address)).share is None


@embedded_only
async def test_scheduled_mail_goes_only_if_its_delegate_may_still_send(site, me):
    ann, bob = await let_in(site, me, Rights.SEND), await let_in(site, me, Rights.SEND)
    await scheduled(ann, subject="Ann's", to=[{"email": ann.account.address}])
    await scheduled(bob, subject="Bob's", to=[{"email": ann.account.address}])
    await let_in(site, me, Rights.ORGANISE, bob)
    await make_due(site, me)
    await ring(site, me)
    [sent] = await eventually(lambda: me.walk(in_="sent"))
    [draft] = await eventually(lambda: me.walk(in_="drafts"))
    assert (sent["subject"], sent["sent_by"]) == ("Ann's", ann.account.address)
    assert draft["subject"] == "Bob's"
    [notice] = await me.walk(in_="inbox")
    assert "may no longer send" in (await me.get(f"/v1/messages/{notice['id']}"))["text"]


@embedded_only
async def test_a_delegate_can_schedule_mail_on_behalf_of_the_mailbox(site, me):
    ann, bob = await let_in(site, me, Rights.SEND), await let_in(site, me, Rights.SEND)
    raw = letter(sender=me.account.address, to=bob.account.address, Sender=ann.account.address)
    later = {"content": raw, "params": {"mailbox": me.account.id, "delay": 600}}
    assert problem_of(await bob.http.post("/v1/send/raw", **later)) == FORBIDDEN
    assert (await ann.http.post("/v1/send/raw", **later)).is_success
    await make_due(site, me)
    await ring(site, me)
    [sent] = await eventually(lambda: me.walk(in_="sent"))
    assert sent["sent_by"] == ann.account.address


async def test_an_app_is_told_which_right_it_lacks(site, me):
    ann = await let_in(site, me, Rights.ORGANISE)
    with pytest.raises(Forbidden, match="shared with you only to organise"):
        await submitting.check_sender(await site.access_of(ann), me.account.address)


@pytest.mark.parametrize("cause", ["unshared", "suspended"])
async def test_an_idle_stream_ends_with_the_share(site, me, monkeypatch, cause):
    monkeypatch.setattr(revocations, "ROUND_SECONDS", 0.05)
    ann, engine = await let_in(site, me, Rights.ORGANISE), site.worker.engine
    own = await site.access_of(ann)
    inside = await mailboxes.enter(own, me.account.address)
    states = sync.watch(inside, at_least_every=0.05)
    await anext(states)
    await let_in(site, me, Rights.READ, ann)
    assert not (await sessions.renewed(inside)).may(Scope.MODIFY)

    async def read_to_its_end():
        async for _ in states:
            pass

    async with asyncio.timeout(PATIENCE), asyncio.TaskGroup() as waiting:
        waiting.create_task(read_to_its_end())
        waiting.create_task(sessions.until_revoked(inside))
        if cause == "unshared":
            await shares.revoke(engine, me.account.id, ann.account.id)
        else:
            await lifecycle.update(engine, me.account.id, suspended=True)
    assert await sessions.renewed(inside) is None
    assert await sessions.still_holds(own)
