"""What the tests of destroyed mail do again and again."""

import re
from contextlib import suppress

import zstandard

from mailstore.mail.model.chunks import DICTIONARY
from mailstore.mail.model.destroyed import Choice
from mailstore.mail.storage import heads
from mailstore.service.destroyed import erasing
from mailstore.service.destroyed.choosing import Request
from tests.support.accounts import rows_in

LONG_AGO = "2001-01-01T00:00:00Z"


async def destroy(me, *ids):
    await me.post("/v1/batch", {"ids": ids, "destroy": True})


async def done(me, path, body=None):
    state = await me.finished((await me.post(path, body))["task"])
    assert state["status"] == "done", state
    return state


async def undelete(me, **which):
    return await done(me, "/v1/destroyed/undelete", which)


async def erase(me, **which):
    return await done(me, "/v1/destroyed/erase", which)


async def erase_all(store):
    """For a site that runs no tasks."""
    request = Request(Choice(), (await heads.current(store)).seq, None)
    async for _ in erasing.erase(store, request):
        pass


async def kept(me, **params):
    return [item["subject"] for item in await me.walk("/v1/destroyed", **params)]


async def subjects(me, collection):
    return sorted(item["subject"] for item in await me.walk(in_=collection))


async def tables_with(engine, marker):
    """Those that have the marker, in any case, plainly or in anything that is compressed."""
    return {
        table
        for table, partition, row in await rows_in(engine)
        for value in (partition, *row)
        if marker.encode() in _unpacked(value).lower()
    }


def _unpacked(value):
    data = value if isinstance(value, bytes) else str(value).encode()
    pieces = [data]
    for frame in re.finditer(re.escape(zstandard.FRAME_HEADER), data):
        with suppress(zstandard.ZstdError):
            unpacker = zstandard.ZstdDecompressor(DICTIONARY).decompressobj()
            pieces.append(unpacker.decompress(data[frame.start() :]))
    return b" ".join(pieces)
