"""HEAD, and parts of downloads."""

import base64
import random

import pytest

from tests.support.api import letter, problem_of

FILE = random.Random(1).randbytes(1000)


def with_file(content):
    fields = {"Content_Type": "application/pdf", "Content_Transfer_Encoding": "base64"}
    return letter(body=base64.encodebytes(content).decode(), **fields)


@pytest.fixture
async def downloads(me):
    """The content of each path."""
    raw = with_file(FILE)
    path = f"/v1/messages/{(await me.add(raw))['id']}"
    (file,) = (await me.get(path))["attachments"]
    return {f"{path}/raw": raw, f"{path}/attachments/{file['id']}": FILE}


async def test_head_gives_the_headers_of_get(me, downloads):
    (message,) = await me.walk()
    paths = [*downloads, f"/v1/messages/{message['id']}", "/v1/threads", "/healthz", "/", "/v1/no"]
    for path in paths:
        got, head = await me.http.get(path), await me.http.head(path)
        del got.headers["x-request-id"], head.headers["x-request-id"]
        assert (head.status_code, head.headers, head.content) == (got.status_code, got.headers, b"")


async def test_head_needs_a_token_and_ends_a_stream_of_events(site, me):
    assert (await site.client().head("/v1/events")).status_code == 401
    assert (await me.http.head("/v1/events")).headers["content-type"].startswith("text/event")


async def test_range_gives_those_bytes(me, downloads):
    for path, whole in downloads.items():
        size = len(whole)
        for asked, first, last in [
            ("0-0", 0, 0),
            ("10-99", 10, 99),
            ("900-", 900, size - 1),
            ("-7", size - 7, size - 1),
            ("-99999", 0, size - 1),
            (f"5-{10**25}", 5, size - 1),
        ]:
            answer = await me.http.get(path, headers={"Range": f"bytes={asked}"})
            assert (answer.status_code, answer.content) == (206, whole[first : last + 1])
            assert answer.headers["content-range"] == f"bytes {first}-{last}/{size}"


async def test_range_past_the_end_is_refused(me, downloads):
    for path, whole in downloads.items():
        for asked in (f"{len(whole)}-", "-0"):
            answer = await me.http.get(path, headers={"Range": f"bytes={asked}"})
            assert problem_of(answer) == (416, "range_not_satisfiable")
            assert answer.headers["content-range"] == f"bytes */{len(whole)}"


async def test_range_is_ignored_if_malformed_or_of_other_content(me, downloads):
    for path, whole in downloads.items():
        for asked in ("bytes=9-1", "bytes=-", "bytes=0-1,5-6", "lines=0-1"):
            answer = await me.http.get(path, headers={"Range": asked})
            assert (answer.status_code, answer.content) == (200, whole)
        etag = answer.headers["etag"]
        for known, content in [(etag, whole[5:]), ('"other"', whole), (f"W/{etag}", whole)]:
            answer = await me.http.get(path, headers={"Range": "bytes=5-", "If-Range": known})
            assert answer.content == content


async def test_range_may_lie_anywhere_in_a_message_of_many_chunks(me):
    raw = letter() + random.Random(2).randbytes(3 << 20) + bytes(2 << 20) + b"end"
    path = f"/v1/messages/{(await me.add(raw))['id']}/raw"
    for first, last in [(0, len(raw)), (1_000_000, 2_500_000), (len(raw) - 5, len(raw))]:
        answer = await me.http.get(path, headers={"Range": f"bytes={first}-{last}"})
        assert answer.content == raw[first : last + 1]
