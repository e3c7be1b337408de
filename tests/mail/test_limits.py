"""Each limit, just under and just over, at a server whose memory and CPU time are capped."""

import asyncio
import json
import random
from functools import partial

import psutil
import pytest

from mailstore.admin.checking.checker import check
from mailstore.mail.commit.queue import commit
from mailstore.mail.model.values import Kind
from mailstore.mail.storage.worker import AccountStore
from mailstore.mail.writes import collections
from tests.support.api import letter, problem_of
from tests.support.rigs import at_servers, fill, totals
from tests.support.servers import serving

pytestmark = pytest.mark.slow

MIB = 1 << 20
MORE_MEMORY = 700 * MIB  # than the server has when it is ready; stacks of threads count
CPU_SECONDS = 90  # for all of these tests

# For the limits that the server keeps before it asks the store.
embedded = pytest.mark.parametrize("module_store_url", ["sqlite"], indirect=True)


@pytest.fixture(scope="module")
async def server(module_store_url):
    async with serving(module_store_url) as server:
        process = psutil.Process(server.process.pid)
        if hasattr(process, "rlimit"):  # only Linux and FreeBSD can cap another process
            process.rlimit(psutil.RLIMIT_DATA, (process.memory_info().data + MORE_MEMORY,) * 2)
            process.rlimit(psutil.RLIMIT_CPU, (CPU_SECONDS,) * 2)
        yield server


@pytest.fixture
async def me(module_worker, server):
    async with at_servers(module_worker.engine, server) as (me,):
        yield me
    assert (await check(AccountStore(module_worker, me.account.id))).differences == []


@pytest.fixture
def mailbox(module_worker, me):
    return AccountStore(module_worker, me.account.id)


def assert_names(response, limit, problem=(413, "too_large")):
    assert problem_of(response) == problem
    assert limit in response.json()["detail"]


async def in_pieces(content):
    """Sent like this, a body has no Content-Length."""
    for start in range(0, len(content), MIB):
        yield content[start : start + MIB]


async def test_message_of_50_mib(me):
    head = letter(body="", Content_Type="application/octet-stream")
    raw = head + random.Random(0).randbytes(50 * MIB - len(head))
    id = (await me.add(raw))["id"]
    assert (await me.http.get(f"/v1/messages/{id}/raw")).content == raw
    assert len((await me.get(f"/v1/messages/{id}"))["attachments"]) == 1
    for content in (raw + b"x", in_pieces(raw + b"x")):
        assert_names(await me.http.post("/v1/messages", content=content), "50 MiB")
    assert await totals(me) == {"inbox": 1, "all": 1}


@embedded
async def test_body_that_is_announced_too_large_is_refused_before_it_is_sent(server, me):
    reader, writer = await asyncio.open_connection("127.0.0.1", server.port)
    writer.write(
        f"POST /v1/messages HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {me.token}\r\n"
        f"Content-Length: {1 << 40}\r\n\r\n".encode()
    )
    assert (await reader.readline()).startswith(b"HTTP/1.1 413")
    writer.close()
    await writer.wait_closed()


@embedded
async def test_json_body_of_5_mib(me):
    post = partial(me.http.post, "/v1/batch", headers={"Content-Type": "application/json"})
    body = json.dumps({"ids": [], "destroy": True}).encode().ljust(5 * MIB)
    assert (await post(content=body)).is_success
    for content in (body + b" ", in_pieces(body + b" ")):
        assert_names(await post(content=content), "5 MiB")


@embedded
async def test_json_body_that_is_all_faults(me):
    """Describing each of them would take a thousand times the memory of the body."""
    numbers = [0] * (2 * MIB)
    fields = {f"{n:x}": 0 for n in range(400_000)}
    for body in ({"ids": numbers}, {"ids": [], "change": {"add_tags": numbers}}, fields):
        content, headers = json.dumps(body, separators=",:"), {"Content-Type": "application/json"}
        response = await me.http.post("/v1/batch", content=content, headers=headers)
        assert problem_of(response)[0] in (413, 422)


async def test_page_of_500_and_batch_of_1000(me, mailbox):
    ids = await fill(mailbox, 1001)
    for under, over in (
        ({"limit": 500}, {"limit": 501}),
        ({"ids": ",".join(ids[:500])}, {"ids": ",".join(ids[:501])}),
    ):
        assert len((await me.get("/v1/messages", **under))["items"]) == 500
        assert_names(
            await me.http.get("/v1/messages", params=over), "500", (422, "invalid_request")
        )

    threads = [row["id"] for row in await me.walk("/v1/threads", order="asc")]
    for field, names, more, folder in (
        ("ids", ids, {}, "archive"),
        ("thread_ids", threads, {"in": "all"}, "sent"),
    ):
        batch = more | {"change": {"folder": folder}}
        assert_names(await me.http.post("/v1/batch", json=batch | {field: names}), "1,000")
        assert folder not in await totals(me)
        assert len((await me.post("/v1/batch", batch | {field: names[1:]}))["changed"]) == 1000
        assert await totals(me) == {"inbox": 1, folder: 1000, "all": 1001}


async def test_folder_too_large_to_empty_at_once_is_gone_at_once(me, mailbox):
    folder = await me.make("folder", "Large")
    await fill(mailbox, 1001)
    select = {"select": {"in": "inbox"}, "change": {"folder": folder}}
    await me.finished((await me.post("/v1/batch", select))["task"])
    response = await me.http.delete(f"/v1/collections/{folder}")
    assert response.status_code == 202
    assert folder not in await me.collections()
    assert (await me.finished(response.json()["task"]))["done"] == 1001
    assert await totals(me) == {"trash": 1001}


async def test_10000_exceptions_to_a_selection(me):
    spared = [(await me.add(letter()))["id"]] * 10_000
    batch = {"select": {"in": "inbox", "except_ids": spared}, "destroy": True}
    assert (await me.finished((await me.post("/v1/batch", batch))["task"]))["done"] == 0
    spared.append("one more")
    assert_names(await me.http.post("/v1/batch", json=batch), "10,000")


async def test_100_tags_on_a_message(me, mailbox):
    *tags, extra = await asyncio.gather(*(me.make("tag", f"Tag {n}") for n in range(101)))
    bare, *ids = await fill(mailbox, 21)  # with those tags, too many for one commit
    await me.post("/v1/batch", {"ids": ids, "change": {"add_tags": tags}})
    change = {"add_tags": [extra]}
    assert_names(await me.http.patch(f"/v1/messages/{ids[0]}", json=change), "100 tags")
    batch = {"ids": [bare, *ids], "change": change}
    assert_names(await me.http.post("/v1/batch", json=batch), "100 tags")
    assert await totals(me) == {"inbox": 21, "all": 21} | dict.fromkeys(tags, 20)
    assert len((await me.change(ids[0], remove_tags=tags[:1], **change))["tags"]) == 100


async def test_10000_collections(me, mailbox):
    async def create(numbers, plan):
        for n in numbers:
            await collections.create(plan, Kind.TAG, f"Tag {n}")

    for start in range(0, 9999, 3333):
        await commit(mailbox, partial(create, range(start, start + 3333)), bulk=True)
    last, one_more = await me.make("folder", "Last"), {"kind": "tag", "name": "One more"}
    assert_names(await me.http.post("/v1/collections", json=one_more), "10,000")
    assert len(await me.collections()) == 10_000 + 8
    await me.delete(f"/v1/collections/{last}")
    await me.post("/v1/collections", one_more)


async def test_name_of_255_characters(me):
    await me.make("folder", "🫐" * 255)
    response = await me.http.post("/v1/collections", json={"kind": "folder", "name": "x" * 256})
    assert_names(response, "255", (422, "invalid_request"))


async def test_thread_of_200_is_continued_by_another(me, mailbox):
    await fill(mailbox, 200, thread_size=1000)
    await me.add(letter("Re: 0 things", References="<0@example.org>"))
    assert [row["count"] for row in await me.walk("/v1/threads")] == [1, 200]


async def test_at_most_100_landmarks(me, mailbox):
    for month in range(110):
        await fill(mailbox, 1, start=31 * month)
    marks = (await me.get("/v1/landmarks"))["items"]
    assert 90 <= len(marks) <= 100
    assert marks[0]["position"] == 0


def with_parts(count):
    file = "--b\r\nContent-Type: application/pdf\r\n\r\nx\r\n"
    return letter(body=file * count + "--b--", Content_Type="multipart/mixed; boundary=b")


def with_levels(count):
    opening = "Content-Type: multipart/mixed; boundary={0}x\r\n\r\n--{0}x\r\n"
    levels = "".join(map(opening.format, range(count)))
    return f"Subject: Hello\r\n{levels}Content-Type: application/pdf\r\n\r\nx".encode()


@pytest.mark.parametrize(("make", "under", "files"), [(with_parts, 999, 999), (with_levels, 49, 1)])
async def test_mail_of_too_many_parts_or_levels_is_still_kept(me, make, under, files):
    for count in (under, under + 2, 100 * under):
        url = f"/v1/messages/{(await me.add(raw := make(count)))['id']}"
        full = await me.get(url)
        assert full["subject"] == "Hello"
        assert count > under or len(full["attachments"]) == files
        assert (await me.http.get(f"{url}/raw")).content == raw
