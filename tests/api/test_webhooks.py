"""An account's own webhooks, posting to receivers on loopback."""

import asyncio
from base64 import b64decode
from contextlib import asynccontextmanager

import pytest
from msgspec.structs import replace
from prometheus_client import REGISTRY

from mailstore.accounts import lifecycle, tokens
from mailstore.accounts.model import Scope
from mailstore.admin.recovery import Keep, recover
from mailstore.connections import outbound
from mailstore.engines.port import Level
from mailstore.errors import InvalidRequest
from mailstore.mail.commit import waking
from mailstore.mail.commit.queue import commit
from mailstore.mail.model.webhooks import MAX_WEBHOOKS
from mailstore.mail.storage.worker import Worker
from mailstore.schema.tables.tasks import TASKS
from mailstore.schema.tables.webhooks import WEBHOOKS
from mailstore.server.settings import MailSettings
from mailstore.service.delivery.final import deliver
from mailstore.service.posting import events, poster
from tests.support.accounts import PASSWORD, cheapen_hashes, hosted_address
from tests.support.api import Person, letter, problem_of, running_site
from tests.support.later import scheduled
from tests.support.post import until
from tests.support.receivers import answering, assert_as_described, is_genuine, receiving
from tests.support.servers import eventually
from tests.support.stores import embedded_only

HOOKS = "/v1/webhooks"
LOOPBACK = MailSettings(webhook_networks="127.0.0.1")


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    cheapen_hashes(monkeypatch)
    monkeypatch.setattr(poster, "FIRST_PAUSE", 0)


@pytest.fixture
async def receiver():
    async with receiving() as receiver:
        yield receiver
    for request in receiver.requests:
        assert_as_described(*request)


@asynccontextmanager
async def hooked_site(engine):
    """It leaves no webhook behind for another test's server to post to."""
    async with running_site(engine, mail=LOOPBACK) as site:
        try:
            yield site
        finally:
            for person in site.people:
                await lifecycle.update(engine, person.account.id, suspended=True)


@pytest.fixture
async def site(engine, receiver):
    async with hooked_site(engine) as site:
        yield site


@pytest.fixture
async def me(site):
    return await site.person(password=PASSWORD)


async def signed_in(site, person, password=PASSWORD):
    body = {"address": person.account.address, "password": password}
    secret = (await person.post("/v1/sessions", body))["token"]
    return Person(person.account, secret, site.client(secret))


async def add_hook(person, receiver, **settings):
    hook = await person.post(HOOKS, {"url": receiver.url, **settings})
    return hook, f"{HOOKS}/{hook['id']}"


def delivered(receiver):
    return [id for event in receiver.events("mail.delivered") for id in event["ids"]]


async def notices(person, words):
    async def found():
        return [one for one in await person.walk() if words in one["subject"]]

    return await eventually(found)


async def attempts(person, path):
    async def some():
        return (await person.get(f"{path}/attempts"))["items"]

    return await eventually(some)


async def test_new_mail_and_changes_are_posted_signed_and_without_words(me, receiver):
    hook, path = await add_hook(me, receiver)
    message = await me.add(letter("Classified"))
    await until(lambda: message["id"] in delivered(receiver))
    folder = await me.make("folder", "Classified")

    async def made_since(state):
        return (await me.get("/v1/changes", since=state))["collections"]["created"]

    async def has_told_of_the_folder():
        for event in receiver.events("mail.changed"):
            if (await made_since(event["since"]), await made_since(event["state"])) == (
                [folder],
                [],
            ):
                return True
        return False

    await eventually(has_told_of_the_folder)
    key = b64decode(hook.pop("secret").removeprefix("whsec_"))
    assert all(is_genuine(key, *request) for request in receiver.requests)
    assert not any(b"Classified" in body for _, body in receiver.requests)
    assert [await me.get(path)] == (await me.get(HOOKS))["items"] == [hook]
    assert (await attempts(me, path))[-1]["status"] == 204
    assert len(await notices(me, "now tells 127.0.0.1")) == 1


@embedded_only
async def test_summaries_are_posted_on_request_and_only_the_chosen_events(me, receiver):
    await add_hook(me, receiver, events=["mail.delivered"], summaries=True)
    for subject in ("Grüße", "Second"):
        summary = await me.add(letter(subject))
        await until(lambda id=summary["id"]: id in delivered(receiver))
    assert summary in [m for event in receiver.events("mail.delivered") for m in event["messages"]]
    assert receiver.events("mail.changed") == []


async def test_the_outcome_of_each_send_is_posted(site, me, receiver):
    await add_hook(me, receiver, events=["send.finished"])
    friend = {"email": (await site.person()).account.address}
    good = await me.post("/v1/send", {"to": [friend]})
    bad = await me.post("/v1/send", {"to": [friend, {"email": "no-relay@example.org"}]})
    await until(lambda: len(receiver.events("send.finished")) == 2)
    told = {e["task"]: (e["status"], e["recipients"]) for e in receiver.events("send.finished")}
    assert told == {
        good["task"]: ("sent", {"sent": 1, "failed": 0, "cancelled": 0}),
        bad["task"]: ("failed", {"sent": 1, "failed": 1, "cancelled": 0}),
    }


@embedded_only
async def test_the_outcome_of_scheduled_mail_names_it_even_if_it_cannot_leave(site, me, receiver):
    await add_hook(me, receiver, events=["send.finished"])
    engine, alias = site.worker.engine, await hosted_address(site.worker.engine)
    await lifecycle.add_alias(engine, me.account.id, alias)
    to = {"to": [{"email": me.account.address}]}
    good = (await scheduled(me, **to))["id"]
    bad = (await scheduled(me, **to, **{"from": {"email": alias}}))["id"]
    await lifecycle.remove_alias(engine, me.account.id, alias)
    for id in (good, bad):
        await me.post(f"/v1/scheduled/{id}/send", None)
    await until(lambda: len(receiver.events("send.finished")) == 2)
    told = {event["scheduled_id"]: event["status"] for event in receiver.events("send.finished")}
    assert told == {good: "sent", bad: "returned"}


@embedded_only
async def test_mail_that_arrives_all_at_once_is_told_exactly(me, receiver):
    await add_hook(me, receiver, events=["mail.delivered"])

    async def stream(name):
        return [(await me.add(letter(f"{name} {n}")))["id"] for n in range(10)]

    ids = {id for some in await asyncio.gather(*map(stream, "abc")) for id in some}
    await until(lambda: ids <= set(delivered(receiver)))
    assert len(delivered(receiver)) == len(set(delivered(receiver)))


async def test_a_refused_event_keeps_its_id_and_what_piled_up_is_coalesced(
    me, receiver, monkeypatch
):
    monkeypatch.setattr(events, "MESSAGES_AT_ONCE", 5)
    paging = {"outcome": "deferred"}
    before = REGISTRY.get_sample_value("mailstore_webhook_posts_total", paging)
    receiver.answer = answering(500, "Content-Length: 10") + b"classified"
    _, path = await add_hook(me, receiver)
    first = (await attempts(me, path))[-1]
    assert (first["status"], first["error"]) == (500, "The webhook answered 500.")
    ids = [(await me.add(letter(f"Piled {n}")))["id"] for n in range(12)]
    receiver.answer = answering(204)
    await until(lambda: ids[-1] in delivered(receiver))
    assert [len(event["ids"]) for event in receiver.events("mail.delivered")] == [1, 5, 5, 2]
    assert delivered(receiver)[1:] == ids
    assert len(receiver.events("mail.changed")) <= 2
    assert [headers["webhook-id"] for headers, _ in receiver.requests[:2]] == [
        first["event_id"]
    ] * 2
    assert REGISTRY.get_sample_value("mailstore_webhook_posts_total", paging) == before


@embedded_only
async def test_an_event_that_waits_goes_to_a_new_url_under_its_id(me, receiver):
    async with receiving(answering(404)) as wrong:
        _, path = await add_hook(me, wrong)
        refused = (await attempts(me, path))[-1]
        await me.patch(path, {"url": receiver.url})
        [(headers, _), *_] = await until(lambda: receiver.requests)
    assert headers["webhook-id"] == refused["event_id"]


@embedded_only
@pytest.mark.parametrize(("status", "reason"), [(410, "gone"), (503, "failing")])
async def test_a_dead_webhook_is_switched_off_with_a_notice(
    me, receiver, monkeypatch, status, reason
):
    monkeypatch.setattr(poster, "PATIENCE", 1 if reason == "failing" else 3600)
    receiver.answer = answering(status)
    _, path = await add_hook(me, receiver)
    await notices(me, "was switched off")
    assert (await me.get(path))["disabled_reason"] == reason
    missed = await me.add(letter("Missed"))
    receiver.answer = answering(204)
    assert (await me.patch(path, {"enabled": True}))["enabled"]
    message = await me.add(letter("Told"))
    await until(lambda: message["id"] in delivered(receiver))
    assert missed["id"] not in delivered(receiver)


@embedded_only
async def test_silent_webhooks_hold_up_neither_mail_nor_another_account(
    site, me, receiver, monkeypatch
):
    monkeypatch.setattr(outbound, "TIMEOUT", 3600)
    async with receiving(None) as silent:
        for _ in range(MAX_WEBHOOKS):
            await add_hook(me, silent)
        await until(lambda: len(silent.requests) >= MAX_WEBHOOKS)
        await me.add(letter())
        assert problem_of(await me.http.post(HOOKS, json={"url": silent.url})) == (413, "too_large")
        await add_hook(other := await site.person(), receiver)
        message = await other.add(letter())
        await until(lambda: message["id"] in delivered(receiver))
        await lifecycle.update(site.worker.engine, me.account.id, suspended=True)


@embedded_only
@pytest.mark.parametrize("ending", ["token", "password", "all tokens"])
async def test_a_webhook_ends_with_what_made_it(site, me, receiver, ending):
    engine, session = site.worker.engine, await signed_in(site, me)
    hook, path = await add_hook(me if ending == "token" else session, receiver)
    await attempts(session, path)
    if ending == "token":
        await session.delete(f"/v1/tokens/{hook['token_id']}")
    elif ending == "password":
        await session.post("/v1/account/password", {"old": PASSWORD, "new": PASSWORD})
    else:
        await tokens.revoke_all(engine, me.account)
    session = await signed_in(site, me)
    assert (await session.get(path))["disabled_reason"] == "revoked"
    unseen = await session.add(letter("Unseen"))
    await notices(session, "was switched off")

    assert (await session.patch(path, {"enabled": True}))["token_id"] != hook["token_id"]
    message = await session.add(letter("Seen"))
    await until(lambda: message["id"] in delivered(receiver))
    assert unseen["id"] not in delivered(receiver)


@embedded_only
async def test_a_sessions_webhook_outlives_it_on_a_token_that_goes_with_the_webhook(
    site, me, receiver
):
    async def token_ids():
        return [t["id"] for t in (await session.get("/v1/tokens"))["items"] if "Web" in t["name"]]

    session = await signed_in(site, me)
    request = {"json": {"url": receiver.url}, "headers": {"Idempotency-Key": "one"}}
    hook, repeat = [(await session.http.post(HOOKS, **request)).json() for _ in range(2)]
    assert (repeat, await token_ids()) == (hook, [hook["token_id"]])
    assert problem_of(await me.http.post(HOOKS, **request)) == (409, "conflict")
    await session.delete("/v1/sessions/current")
    message = await me.add(letter())
    await until(lambda: message["id"] in delivered(receiver))
    session = await signed_in(site, me)
    await session.delete(f"{HOOKS}/{hook['id']}")
    assert (await token_ids(), (await session.get(HOOKS))["items"]) == ([], [])


@embedded_only
async def test_a_token_reaches_only_the_webhooks_that_it_made(site, me, receiver):
    hook, path = await add_hook(me, receiver, enabled=False)
    scopes = [Scope.READ, Scope.MODIFY]
    other = site.client((await tokens.issue(site.worker.engine, me.account, scopes=scopes))[0])
    assert (await other.get(HOOKS)).json() == {"items": []}
    for request in (other.get(path), other.patch(path, json={}), other.delete(path)):
        assert problem_of(await request) == (404, "not_found")
    assert (await (await signed_in(site, me)).get(path))["id"] == hook["id"]


@embedded_only
async def test_a_url_that_a_session_put_on_the_operators_token_ends_with_the_password(
    site, me, receiver
):
    _, path = await add_hook(me, receiver)
    session = await signed_in(site, me)
    assert (await session.patch(path, {"url": f"{receiver.url}/stolen"}))["enabled"]
    await session.post("/v1/account/password", {"old": PASSWORD, "new": PASSWORD})
    assert (await (await signed_in(site, me)).get(path))["disabled_reason"] == "revoked"


@embedded_only
async def test_the_gap_that_an_import_leaves_in_the_log_loses_no_event(site, me, receiver):
    async def leap(plan):
        plan.seq, plan.head = 2**27, replace(plan.head, next_collection=99)

    async with receiving(answering(503)) as down:
        _, path = await add_hook(me, down)
        before = await me.add(letter("Before"))
        await commit(site.store_of(me), leap, bulk=True)
        after = await me.add(letter("After"))
        await me.patch(path, {"url": receiver.url})
    await until(lambda: {before["id"], after["id"]} <= set(delivered(receiver)))


@embedded_only
async def test_a_private_address_is_refused_unless_the_operator_allows_it(engine, receiver):
    async with running_site(engine) as site:
        me = await site.person()
        for url in (receiver.url, receiver.url.replace("http", "https")):
            assert problem_of(await me.http.post(HOOKS, json={"url": url}))[0] == 422
        hook = await me.post(HOOKS, {"url": f"https://localhost:{receiver.port}/"})
        path = f"{HOOKS}/{hook['id']}"
        assert "may not post to" in (await attempts(me, path))[0]["error"]
        assert problem_of(await me.http.patch(path, json={"url": receiver.url}))[0] == 422
        await me.delete(path)
    assert receiver.connections == 0
    with pytest.raises(InvalidRequest, match="--webhook-networks"):
        MailSettings(webhook_networks="everything").check()


@embedded_only
async def test_a_webhook_that_is_off_adds_nothing_to_a_commit(site, me, receiver, monkeypatch):
    await add_hook(me, receiver, enabled=False)
    engine, tables = site.worker.engine, []

    async def get_many(table, *args, plain=engine.get_many, **options):
        tables.append(table)
        return await plain(table, *args, **options)

    monkeypatch.setattr(engine, "get_many", get_many)
    await me.add(letter())
    assert tables
    assert WEBHOOKS not in tables
    assert await engine.slice(TASKS, me.account.id, level=Level.QUORUM) == []


@pytest.mark.slow
@embedded_only
async def test_what_a_command_commits_and_a_recovery_follows_is_posted_by_the_next_server(
    engine, receiver, monkeypatch
):
    monkeypatch.setattr(waking, "TERM", 0)
    async with running_site(engine, mail=LOOPBACK) as site:
        me = await site.person()
        await add_hook(me, receiver, events=["mail.delivered"], summaries=True)
        await attempts(me, f"{HOOKS}/{(await me.get(HOOKS))['items'][0]['id']}")
    command = Worker(engine)
    await deliver(command, me.account, letter("Meanwhile"), sender="")
    await recover(command, me.account, Keep(tokens=True))
    await command.settle()
    async with hooked_site(engine) as site:
        site.people.append(me)
        await until(lambda: any(b"Meanwhile" in body for _, body in receiver.requests))
