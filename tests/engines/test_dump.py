import secrets

import pytest

from mailstore.engines.connect import open_engine
from mailstore.engines.port import Delete, DeleteRange, Level, Put
from mailstore.schema.tables.mail import COLLECTION_INDEX, THREADS


async def test_a_partition_is_dumped_in_order_with_what_each_row_has_left_to_live(engine):
    account, rows = secrets.token_hex(16), [(number, b"thread") for number in range(450)]
    puts = [Put(THREADS, rows[:1], ttl=5000), Put(THREADS, rows[1:])]
    for partition in (account[:-1], account, f"{account}0"):
        await engine.write(partition, puts, level=Level.QUORUM)
    dumped = [each async for each in engine.dump(THREADS, account)]
    assert dumped[0][:2] == (account, rows[0])
    assert 4000 < dumped[0][2] <= 5000
    assert dumped[1:] == [(account, row, None) for row in rows[1:]]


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
