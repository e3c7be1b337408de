"""What holds for every request: its form, its references, its limits and its errors."""

import asyncio
import json
import random
import re
from pathlib import Path

import pytest

from mailstore.jmap import limits
from mailstore.jmap.methods import METHODS
from mailstore.jmap.session import CORE
from tests.support.api import letter
from tests.support.jmap import DRAFT
from tests.support.stores import embedded_only

pytestmark = embedded_only

JSON = {"Content-Type": "application/json"}
ECHO = ["Core/echo", {}, "c"]


def fault_of(answer):
    assert answer.headers["content-type"] == "application/problem+json"
    return answer.json()["type"].rpartition(":")[2], answer.json().get("limit")


def taken_from(call_id, name, path):
    return {"resultOf": call_id, "name": name, "path": path}


async def test_the_manuals_request_lists_a_page(me):
    manual = (Path(__file__).parents[2] / "docs" / "jmap.md").read_text()
    body = re.search(r"-d '(.*?)'\n```", manual, re.DOTALL)[1].replace("'$ACCOUNT'", me.account.id)
    for sender in ("zoe@example.org", "ann@example.org"):
        await me.add(letter(sender=sender))
    answer = await me.post("/jmap/api", json.loads(body.replace("61204", "1")))
    (_, found, _), (_, got, _) = answer["methodResponses"]
    assert found["total"] == 2
    assert [each["from"][0]["email"] for each in got["list"]] == ["zoe@example.org"]


async def test_request_that_is_not_one_is_told_why(me):
    for body, fault in [
        (b"{", ("notJSON", None)),
        (b'"\xff"', ("notJSON", None)),
        (b"[" * 100_000, ("notJSON", None)),
        (b'{"using":[]}', ("notRequest", None)),
        (b'{"using":["urn:other"],"methodCalls":[]}', ("unknownCapability", None)),
        (json.dumps({"using": [CORE], "methodCalls": [ECHO] * 33}), ("limit", "maxCallsInRequest")),
        (b" " * (limits.MAX_REQUEST_BYTES + 1), ("limit", "maxSizeRequest")),
    ]:
        assert fault_of(await me.http.post("/jmap/api", content=body, headers=JSON)) == fault
    assert fault_of(await me.http.post("/jmap/api", data={"a": "b"})) == ("notJSON", None)


async def test_upload_past_the_limit_is_refused_though_it_gives_no_length(me):
    async def endless():
        while True:
            yield b"x" * (1 << 20)

    answer = await me.http.post(f"/jmap/upload/{me.account.id}", content=endless())
    assert fault_of(answer) == ("limit", "maxSizeUpload")


async def test_only_so_many_uploads_may_be_under_way(me):
    begun, may_end = asyncio.Semaphore(0), asyncio.Event()

    async def slowly():
        yield b"x"
        begun.release()
        await may_end.wait()

    path = f"/jmap/upload/{me.account.id}"
    async with asyncio.TaskGroup() as group:
        for _ in range(limits.MAX_CONCURRENT_UPLOADS):
            group.create_task(me.http.post(path, content=slowly()))
            await begun.acquire()
        one_more = await me.http.post(path, content=b"x")
        may_end.set()
    assert fault_of(one_more) == ("limit", "maxConcurrentUpload")
    assert (await me.http.post(path, content=b"x")).status_code == 201


async def test_call_past_a_limit_is_refused(jmap):
    many = [str(n) for n in range(limits.MAX_OBJECTS + 1)]
    assert await jmap.error("Email/get", ids=many) == "requestTooLarge"
    assert await jmap.error("Email/set", destroy=many) == "requestTooLarge"
    wide = {"operator": "OR", "conditions": [{"minSize": 1}] * limits.MAX_CONDITIONS}
    assert await jmap.error("Email/query", filter=wide) == "unsupportedFilter"
    assert (await jmap.call("Email/query", limit=10**6))["limit"] == limits.MAX_RESULTS


async def test_references_cannot_multiply_a_response(jmap):
    calls = [["Core/echo", {"text": "x" * 10_000}, "0"]]
    for n in range(1, 8):
        copies = {f"#{key}": taken_from(str(n - 1), "Core/echo", "") for key in "abcdefghij"}
        calls.append(["Core/echo", copies, str(n)])
    refusals = [it["type"] for name, it, _ in await jmap.request(*calls) if name == "error"]
    assert refusals == ["requestTooLarge", *["invalidResultReference"] * 4]


async def test_later_calls_use_what_earlier_ones_made_and_found(jmap):
    folders = {"inner": {"name": "Inner", "parentId": "#outer"}, "outer": {"name": "Outer"}}
    *_, (_, threads, _), (_, wrong, _) = await jmap.request(
        ["Mailbox/set", {"create": folders}, "m"],
        ["Email/set", {"create": {"e": DRAFT | {"mailboxIds": {"#inner": True}}}}, "e"],
        ["Email/query", {"filter": {"inMailbox": "#inner"}}, "q"],
        ["Email/get", {"#ids": taken_from("q", "Email/query", "/ids")}, "g"],
        ["Thread/get", {"#ids": taken_from("g", "Email/get", "/list/*/threadId")}, "t"],
        ["Thread/get", {"#ids": taken_from("g", "Email/get", "/list/1/threadId")}, "w"],
    )
    [email] = await jmap.every("Email")
    assert threads["list"] == [{"id": email["threadId"], "emailIds": [email["id"]]}]
    assert wrong["type"] == "invalidResultReference"


async def test_method_needs_its_capability(me):
    call = ["Mailbox/get", {"accountId": me.account.id}, "c"]
    answer = await me.post("/jmap/api", {"using": [CORE], "methodCalls": [call]})
    assert answer["methodResponses"][0][1]["type"] == "unknownMethod"


async def test_download_is_inert_whatever_type_and_name_are_asked_for(me, jmap):
    blob = await jmap.upload(b"<script>alert(1)</script>", "text/html")
    path = f"/jmap/download/{me.account.id}/{blob}/a%22%0dX-Made:%20b.html"
    for kind in ("text/html", "text/html\r\nX-Made: c"):
        headers = (await me.http.get(path, params={"type": kind})).headers
        assert headers["content-disposition"].startswith("attachment;")
        assert "sandbox" in headers["content-security-policy"]
        assert not re.search("[\r\n]", "".join(headers.values()))


ODD = [
    *(None, True, -1, 2**63, 1.5, "", "#", "#x", "x" * 3000, "\0\r\n", "é/~", [], {}, [None]),
    *(["x"], [{}], {"": {}}, {"x": None}, "0001-01-01T00:00:00+23:00", "9999-12-31T23:59:59-23:00"),
]


def spoiled(value, chance):
    """With one value, at any depth, replaced by an odd one."""
    if not (isinstance(value, dict | list) and value) or chance.random() < 0.15:
        return chance.choice(ODD)
    copy = value.copy()
    key = chance.choice(list(copy) if isinstance(copy, dict) else range(len(copy)))
    copy[key] = spoiled(copy[key], chance)
    return copy


@pytest.mark.slow
async def test_no_odd_argument_crashes_a_method(me, jmap):
    id, blob = await jmap.add(letter()), await jmap.upload(letter())
    state, date = (await jmap.call("Email/get", ids=[]))["state"], "2020-01-01T00:00:00Z"
    [identity], folder = await jmap.every("Identity"), await jmap.create("Mailbox", {"name": "A"})
    sort = [{"property": "hasKeyword", "keyword": "a", "isAscending": True}, {"property": "size"}]
    conditions = [{"text": "a", "after": date, "header": ["a", "b"], "inMailboxOtherThan": ["x"]}]
    selection = {"filter": {"operator": "NOT", "conditions": conditions}, "sort": sort}
    address = {"name": "Me", "email": me.account.address}
    file = {"blobId": blob, "name": "a", "type": "a/b", "cid": "c", "location": "l"}
    draft = DRAFT | {"from": [address], "sentAt": date, "receivedAt": date, "attachments": [file]}
    sender = {"email": me.account.address, "parameters": {"HOLDUNTIL": date}}
    envelope = {"mailFrom": sender, "rcptTo": [{"email": me.account.address}]}
    sending = {"emailId": await jmap.create("Email", draft), "identityId": identity["id"]}
    away = {"isEnabled": False, "fromDate": date, "toDate": None, "subject": "a", "textBody": "b"}
    filed = {"mailboxIds": {"inbox": True}, "keywords": {"a": True}, "receivedAt": date}
    sound = {
        "Email/get": {"ids": [id], "properties": ["textBody"], "bodyProperties": ["size"]},
        "Email/parse": {"blobIds": [blob], "fetchAllBodyValues": True, "maxBodyValueBytes": 2},
        "Email/query": selection | {"anchor": id, "anchorOffset": 0, "limit": 1},
        "Email/queryChanges": selection | {"sinceQueryState": state},
        "Email/set": {"create": {"a": draft}, "update": {id: {"keywords/a": True, "size": 1}}},
        "Email/import": {"emails": {"a": filed | {"blobId": blob}}},
        "Mailbox/query": {"filter": {"name": "a"}, "sortAsTree": True, "position": 0},
        "Mailbox/set": {"update": {folder: {"name": "B", "parentId": "inbox", "sortOrder": 1}}},
        "SearchSnippet/get": {"emailIds": [id], "filter": {"body": "hi"}},
        "Identity/set": {"create": {"a": address | {"bcc": [address], "htmlSignature": "a"}}},
        "EmailSubmission/set": {"create": {"a": sending | {"envelope": envelope}}},
        "VacationResponse/set": {"update": {"singleton": away}},
        "PushSubscription/set": {"create": {"a": {"deviceClientId": "a", "url": "x", "keys": {}}}},
    }
    by_verb = {"get": {"ids": [id]}, "changes": {"sinceState": state, "maxChanges": 1}}
    chance = random.Random(1)
    for name in METHODS:
        arguments = sound.get(name) or by_verb.get(name.partition("/")[2], {"filter": {}})
        for _ in range(8 if name in sound else 1):
            tries = [spoiled(arguments, chance) for _ in range(limits.MAX_CALLS)]
            calls = [[name, it, json.dumps(it)] for it in tries if isinstance(it, dict)]
            for _, response, given in await jmap.request(*calls):
                assert not str(response.get("type")).startswith("server"), (name, given)
