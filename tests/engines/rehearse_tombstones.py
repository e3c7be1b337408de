"""It writes 100,000 tombstones, and so runs only when named."""

import secrets

import pytest

from mailstore.engines.connect import open_engine
from mailstore.engines.port import Delete, DeleteRange, Level, Put
from mailstore.schema.tables.mail import COLLECTION_INDEX


@pytest.mark.cassandra
async def test_a_partition_is_dumped_past_more_tombstones_than_one_read_may_meet(
    spare_cassandra_url,
):
    engine, account = await open_engine(spare_cassandra_url), secrets.token_hex(16)
    keys = [(8, 0, (number * 2**32 // 102_000).to_bytes(4)) for number in range(102_000)]
    live = [(*key, True) for key in (*keys[:250], keys[-1], (9, 3, b"a"))]
    try:
        await engine.write(account, [Put(COLLECTION_INDEX, live)], level=Level.QUORUM)
        for start in range(250, len(keys) - 1, 20_000):
            dead = Delete(COLLECTION_INDEX, keys[:-1][start : start + 20_000])
            await engine.write(account, [dead], level=Level.QUORUM)
        assert [row async for _, row, _ in engine.dump(COLLECTION_INDEX, account)] == live
    finally:
        await engine.write(account, [DeleteRange(COLLECTION_INDEX)], level=Level.QUORUM)
        await engine.close()
