import asyncio
from types import SimpleNamespace

import pytest

from mailstore.analytics import paced
from mailstore.engines.port import Level, Put
from mailstore.schema.tables.mail import HEADERS
from tests.support.accounts import fresh_domain


async def test_reads_are_held_to_the_rate(engine, monkeypatch):
    """On a clock that moves only while a read is held back."""
    clock = SimpleNamespace(now=0.0)

    async def sleep(seconds):
        until = clock.now + seconds
        await asyncio.sleep(0)
        clock.now = max(clock.now, until)

    monkeypatch.setattr(paced, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(paced, "asyncio", SimpleNamespace(sleep=sleep))
    account, rows = fresh_domain(), [(n, bytes(1000), b"t", b"f") for n in range(10)]
    await engine.write(account, [Put(HEADERS, rows)], level=Level.QUORUM)
    slow, options = paced.paced(engine, 1000), {"level": Level.QUORUM, "columns": ("summary",)}

    found = await asyncio.gather(
        slow.slice(HEADERS, account, **options),
        slow.get_many(HEADERS, account, [(1,), (2,)], **options),
        slow.get(HEADERS, account, (3,), **options),
    )

    assert list(map(len, found)) == [10, 2, 1]
    assert clock.now == pytest.approx(13)
