import secrets

from mailstore.engines.port import Level, Put
from mailstore.schema.tables.mail import THREADS


async def test_a_partition_is_dumped_in_order_with_what_each_row_has_left_to_live(engine):
    account, rows = secrets.token_hex(16), [(number, b"thread") for number in range(450)]
    puts = [Put(THREADS, rows[:1], ttl=5000), Put(THREADS, rows[1:])]
    for partition in (account[:-1], account, f"{account}0"):
        await engine.write(partition, puts, level=Level.QUORUM)
    dumped = [each async for each in engine.dump(THREADS, account)]
    assert dumped[0][:2] == (account, rows[0])
    assert 4000 < dumped[0][2] <= 5000
    assert dumped[1:] == [(account, row, None) for row in rows[1:]]
