"""What the port promises, on every engine."""

import asyncio
import random
import uuid

import pytest

from mailstore.engines.connect import open_engine
from mailstore.engines.port import Delete, DeleteRange, Level, Put, Share
from mailstore.errors import InvalidRequest, Unavailable
from mailstore.schema.tables.mail import (
    CHANGES,
    COLLECTION_INDEX,
    COLLECTIONS,
    HEADERS,
    HEADS,
    LEDGER,
    MESSAGES,
    RECEIPTS,
    RULERS,
    THREAD_LINKS,
)

Q = Level.QUORUM
STAMP = 1_700_000_000_000_000


@pytest.fixture
def account():
    return uuid.uuid4().hex


def entries(view, generation, numbers):
    return [(view, generation, number.to_bytes(4), True) for number in numbers]


async def numbers_in(engine, account, *prefix, **bounds):
    rows = await engine.slice(COLLECTION_INDEX, account, prefix, level=Q, **bounds)
    return [int.from_bytes(row[2]) for row in rows]


async def set_head(engine, account, expected, values):
    return await engine.compare_and_set(HEADS, account, expected=expected, values=values, level=Q)


@pytest.mark.parametrize("level", [Level.ONE, Level.QUORUM, Level.ALL, Level.SERIAL])
async def test_every_type_comes_back_as_written(engine, account, level):
    rows = [
        (-(2**31), "", "a'\"; --\0?", 2**31 - 1, False, 0, -1, 1, 2, 2**63 - 1),
        (7, "007", "Überweisung 日本 🙂", 0, True, 3, 4, 5, 6, -(2**63)),
    ]
    columns = COLLECTIONS.columns[: len(rows[0])]
    await engine.write(account, [Put(COLLECTIONS, rows, columns)], level=Q)
    for row in rows:
        found = await engine.get(COLLECTIONS, account, row[:1], level=level, columns=columns)
        assert repr(found) == repr(row)


async def test_empty_and_large_blobs_come_back_as_written(engine, account):
    rows = [(0, 0, b""), *((1, n, bytes([n]) * 256 * 1024) for n in range(31))]
    await engine.write(account, [Put(MESSAGES, rows)], level=Q)
    assert await engine.slice(MESSAGES, account, level=Q) == rows


async def test_what_was_never_written_is_absent(engine, account):
    assert await engine.get(HEADS, account, level=Q) is None
    assert await engine.get_many(HEADERS, account, [(1,)], level=Q) == []
    assert await engine.get_many(HEADERS, account, [], level=Q) == []
    assert await engine.slice(HEADERS, account, level=Q) == []
    assert await engine.get(HEADS, "", level=Q) is None


async def test_put_leaves_other_columns_alone(engine, account):
    await engine.write(account, [Put(HEADERS, [(1, b"s")], ("number", "summary"))], level=Q)
    await engine.write(account, [Put(HEADERS, [(1, b"f")], ("number", "filing"))], level=Q)
    assert await engine.get(HEADERS, account, (1,), level=Q) == (1, b"s", None, b"f")
    columns = ("filing", "number")
    assert await engine.get(HEADERS, account, (1,), level=Q, columns=columns) == (b"f", 1)
    assert await engine.get(HEADERS, account, (1,), level=Q, columns=("traits",)) == (None,)


async def test_row_of_only_a_key_exists(engine, account):
    await engine.write(account, [Put(THREAD_LINKS, [(1,), (2,)], ("link",))], level=Q)
    assert await engine.slice(THREAD_LINKS, account, level=Q) == [(1, None), (2, None)]


async def test_rows_with_equal_and_unequal_values_mix_in_one_put(engine, account):
    rows = [(view, bytes([n]), 1, n % 3, n // 40, b"a", b"b") for view in (1, 2) for n in range(50)]
    await engine.write(account, [Put(RULERS, rows[::2] + rows[1::2])], level=Q)
    assert await engine.slice(RULERS, account, level=Q) == rows


async def test_partitions_are_apart(engine, account):
    other = account + "0"
    for partition in (account, other):
        await engine.write(partition, [Put(THREAD_LINKS, [(1, len(partition))])], level=Q)
    await engine.write(account, [DeleteRange(THREAD_LINKS)], level=Q)
    assert await engine.slice(THREAD_LINKS, account, level=Q) == []
    assert await engine.slice(THREAD_LINKS, other, level=Q) == [(1, len(other))]


@pytest.mark.parametrize(
    ("table", "keys"),
    [
        (THREAD_LINKS, [(-(2**63),), (-1,), (0,), (255,), (256,), (2**63 - 1,)]),
        (RULERS, [(-1, b"z"), (1, b""), (1, b"\0"), (1, b"\0\0"), (1, b"\x7f"), (1, b"\x80")]),
        (LEDGER, [("", "z"), ("a", "10"), ("a", "9"), ("a", "Z"), ("a", "\uffff"), ("a", "🙂")]),
    ],
    ids=["numbers", "bytes", "text"],
)
async def test_rows_sort_as_python_sorts_their_keys(engine, account, table, keys):
    columns = tuple(table.clustering)
    await engine.write(account, [Put(table, keys[::-1], columns)], level=Q)
    assert await engine.slice(table, account, level=Q, columns=columns) == keys
    assert await engine.slice(table, account, reverse=True, level=Q, columns=columns) == keys[::-1]


@pytest.mark.parametrize(
    ("bounds", "expected"),
    [
        ({}, [0, 1, 2, 3, 4]),
        ({"start": b""}, [0, 1, 2, 3, 4]),
        ({"end": b""}, []),
        ({"start": 3}, [3, 4]),
        ({"end": 2}, [0, 1]),
        ({"start": 1, "end": 4, "reverse": True}, [3, 2, 1]),
        ({"start": 2, "end": 2}, []),
        ({"start": 3, "end": 1}, []),
        ({"limit": 2}, [0, 1]),
        ({"limit": 0}, []),
        ({"limit": 2**40}, [0, 1, 2, 3, 4]),
        ({"end": 4, "reverse": True, "limit": 2}, [3, 2]),
    ],
    ids=str,
)
async def test_slice_keeps_to_its_prefix_and_bounds(engine, account, bounds, expected):
    rows = entries(1, 1, [9]) + entries(1, 2, range(5)) + entries(2, 2, [8])
    await engine.write(account, [Put(COLLECTION_INDEX, rows)], level=Q)
    keys = {end: bounds[end].to_bytes(4) for end in ("start", "end") if bounds.get(end)}
    assert await numbers_in(engine, account, 1, 2, **bounds | keys) == expected


async def test_slice_bounds_the_column_after_its_prefix(engine, account):
    rows = [row for generation in range(4) for row in entries(1, generation, [generation, 9])]
    await engine.write(account, [Put(COLLECTION_INDEX, rows)], level=Q)
    assert await numbers_in(engine, account, 1, start=1, end=3) == [1, 9, 2, 9]


async def test_slice_reads_any_number_of_rows(engine, account):
    numbers = list(range(11_000))
    await engine.write(account, [Put(COLLECTION_INDEX, entries(1, 1, numbers))], level=Q)
    assert await numbers_in(engine, account, 1) == numbers
    assert await numbers_in(engine, account, reverse=True, limit=5001) == numbers[:-5002:-1]


async def test_get_many_gives_each_existing_row_once(engine, account):
    rows = [(n, n * 2) for n in range(0, 3000, 2)]
    await engine.write(account, [Put(THREAD_LINKS, rows)], level=Q)
    keys = [(n,) for n in range(3000)] * 2
    assert sorted(await engine.get_many(THREAD_LINKS, account, keys, level=Q)) == rows
    assert await engine.get_many(THREAD_LINKS, account, [(2,), (2,)], level=Q) == [(2, 4)]


@pytest.mark.parametrize(
    "keys", [[(1, 2), (2, 1), (3, 9)], [(1, 1), (1, 2)], [(2, 2)] * 2], ids=str
)
async def test_get_many_matches_whole_keys(engine, account, keys):
    rows = [(part, chunk, b"x") for part in range(4) for chunk in range(4)]
    await engine.write(account, [Put(MESSAGES, rows)], level=Q)
    found = await engine.get_many(MESSAGES, account, keys, level=Q)
    assert sorted(found) == [row for row in rows if row[:2] in keys]


async def test_table_without_clustering_takes_every_call(engine, account):
    await engine.write(account, [Put(HEADS, [(5,)], ("wanted",))], level=Q)
    read = {"level": Q, "columns": ("wanted",)}
    assert await engine.get_many(HEADS, account, [(), ()], **read) == [(5,)]
    assert await engine.slice(HEADS, account, reverse=True, **read) == [(5,)]
    await engine.write(account, [Delete(HEADS, [()])], level=Q)
    assert await engine.get(HEADS, account, **read) is None


async def test_deletes_remove_only_what_they_name(engine, account):
    rows = [row for view in range(1, 5) for row in entries(view, 1, range(6))]
    await engine.write(account, [Put(COLLECTION_INDEX, rows)], level=Q)
    deletes = [
        Delete(
            COLLECTION_INDEX, [row[:3] for row in entries(1, 1, [0, 2, 9]) + entries(2, 1, [5])]
        ),
        DeleteRange(COLLECTION_INDEX, (2, 1), (1).to_bytes(4), (4).to_bytes(4)),
        DeleteRange(COLLECTION_INDEX, (3,)),
        DeleteRange(COLLECTION_INDEX, (4, 1), b"", (2).to_bytes(4)),
        DeleteRange(COLLECTION_INDEX, (4, 1), (4).to_bytes(4), (3).to_bytes(4)),
    ]
    await engine.write(account, deletes, level=Q)
    left = [await numbers_in(engine, account, view) for view in range(1, 5)]
    assert left == [[1, 3, 4, 5], [0, 4], [], [2, 3, 4, 5]]


async def test_writes_of_nothing_are_allowed(engine, account):
    await engine.write(account, [], level=Q)
    await engine.apply(account, STAMP, [Put(HEADERS, []), Delete(HEADERS, [])], level=Q)
    assert await engine.slice(HEADERS, account, level=Q) == []


async def test_later_write_wins(engine, account):
    for value in range(20, 0, -1):
        await engine.write(account, [Delete(THREAD_LINKS, [(1,)])], level=Q)
        await engine.write(account, [Put(THREAD_LINKS, [(1, value)])], level=Q)
        assert await engine.get(THREAD_LINKS, account, (1,), level=Q) == (1, value)


@pytest.mark.parametrize(
    "bad",
    [
        Put(HEADERS, [(1, b"", None, b"")]),
        Put(COLLECTION_INDEX, [(1, 1, b"", None)]),
        Put(LEDGER, [("pack", None, 1)]),
        Delete(HEADERS, [(None,)]),
    ],
)
async def test_none_fails_its_whole_write_and_no_other(engine, account, bad):
    outcomes = await asyncio.gather(
        engine.write(account, [Put(THREAD_LINKS, [(1, 1)])], level=Q),
        engine.write(account, [Put(THREAD_LINKS, [(2, 2)]), bad], level=Q),
        engine.write(account, [Put(THREAD_LINKS, [(3, 3)])], level=Q),
        return_exceptions=True,
    )
    assert [type(outcome) for outcome in outcomes] == [type(None), TypeError, type(None)]
    assert await engine.slice(THREAD_LINKS, account, level=Q) == [(1, 1), (3, 3)]


async def test_value_that_no_column_can_hold_is_a_bad_request(engine, account):
    with pytest.raises(InvalidRequest):
        await engine.get_many(THREAD_LINKS, account, [(2**63,)], level=Q)
    with pytest.raises(InvalidRequest):
        await engine.get(HEADS, "\ud800", level=Q)
    with pytest.raises(InvalidRequest):
        await engine.write(account, [Put(LEDGER, [("pack", "\ud800", 1)])], level=Q)


async def test_apply_sent_again_after_later_ones_changes_nothing(engine, account):
    first = [Put(THREAD_LINKS, [(1, 9), (2, 9)]), Delete(CHANGES, [(1,)])]
    second = [
        Put(THREAD_LINKS, [(1, 2)]),
        Delete(THREAD_LINKS, [(2,)]),
        Put(CHANGES, [(1, b"o", b"c")]),
    ]
    for stamp, writes in [(STAMP, first), (STAMP + 1, second), (STAMP, first)]:
        await engine.apply(account, stamp, writes, level=Q)
    assert await engine.slice(THREAD_LINKS, account, level=Q) == [(1, 2)]
    assert await engine.slice(CHANGES, account, level=Q) == [(1, b"o", b"c")]


async def test_stamped_write_follows_its_apply_and_never_undoes_a_later_one(engine, account):
    for seq in (1, 3, 2):
        await engine.apply(account, STAMP + seq, [Put(THREAD_LINKS, [(seq, 0)])], level=Q)
        await engine.write(
            account, [Put(HEADS, [(seq,)], ("applied",))], level=Q, stamp=STAMP + seq
        )
    assert await engine.get(HEADS, account, level=Q, columns=("applied",)) == (3,)


async def test_compare_and_set_acts_only_on_what_it_expects(engine, account):
    assert not await set_head(engine, account, {"seq": 0}, {"seq": 1})
    assert not await set_head(engine, account, {}, {"seq": 1})
    assert await set_head(engine, account, None, {"seq": 1, "epoch": "e", "removed": False})
    assert not await set_head(engine, account, None, {"seq": 5})
    assert not await set_head(engine, account, {"seq": 1, "epoch": "other"}, {"seq": 5})
    assert not await set_head(engine, account, {"usage": 0}, {"seq": 5})
    assert await set_head(engine, account, {"seq": 1, "removed": False}, {"seq": 2})
    assert await set_head(engine, account, {}, {"usage": 7})
    columns = ("seq", "epoch", "usage")
    assert await engine.get(HEADS, account, level=Level.SERIAL, columns=columns) == (2, "e", 7)


async def test_compare_and_set_deletes(engine, account):
    assert await set_head(engine, account, None, None)
    await set_head(engine, account, None, {"seq": 1})
    assert not await set_head(engine, account, None, None)
    assert not await set_head(engine, account, {"seq": 2}, None)
    assert await set_head(engine, account, {"seq": 1}, None)
    assert await set_head(engine, account, None, {"seq": 1})


async def test_compare_and_set_refuses_none(engine, account):
    with pytest.raises(TypeError):
        await set_head(engine, account, None, {"seq": None})
    assert await engine.get(HEADS, account, level=Q) is None


async def test_one_of_many_racers_wins(engine, store_url, account):
    other = await open_engine(store_url)
    await set_head(engine, account, None, {"seq": 0})
    racers = [set_head(one, account, {"seq": 0}, {"seq": 1}) for one in [engine, other] * 2]
    outcomes = await asyncio.gather(*racers)
    await other.close()
    assert sorted(outcomes) == [False, False, False, True]


@pytest.mark.slow
async def test_expired_rows_are_gone_for_every_call(engine, account):
    def lease(expected):
        return engine.compare_and_set(
            CHANGES, account, (1,), expected=expected, values={"change": b"c"}, level=Q, ttl=2
        )

    brief = Put(RECEIPTS, [(b"a", b"h", 1, b"r"), (b"b", b"h", 1, b"r")], ttl=2)
    await engine.write(account, [brief, Put(RECEIPTS, [(b"c", b"h", 1, b"r")], ttl=600)], level=Q)
    assert await lease(None)
    assert await lease({"change": b"c"})
    await asyncio.sleep(2.1)

    assert await engine.get(RECEIPTS, account, (b"a",), level=Q) is None
    assert await engine.get_many(RECEIPTS, account, [(b"a",), (b"b",)], level=Q) == []
    assert await engine.slice(RECEIPTS, account, limit=1, level=Q) == [(b"c", b"h", 1, b"r")]
    assert not await lease({"change": b"c"})
    assert await lease(None)
    await engine.write(account, [Put(RECEIPTS, [(b"a", 2)], ("key_hash", "seq"), 600)], level=Q)
    assert await engine.get(RECEIPTS, account, (b"a",), level=Q) == (b"a", None, 2, None)


async def test_scan_gives_every_row_with_its_partition(engine, account):
    expected = [(f"{account}{p}", (n,)) for p in range(3) for n in range(450)]
    for p in range(3):
        rows = [("pack", str(n), n) for n in range(450)]
        await engine.write(f"{account}{p}", [Put(LEDGER, rows)], level=Q)
    found = [pair async for pair in engine.scan(LEDGER, level=Q, columns=("noted_at",))]
    assert sorted(pair for pair in found if pair[0].startswith(account)) == expected


@pytest.mark.parametrize("count", [1, 3])
async def test_shares_of_a_scan_are_disjoint_complete_and_resumable(engine, count):
    async def scanned(share, after=None):
        rows = engine.scan(THREAD_LINKS, level=Q, share=share, after=after)
        return [(partition, row) async for partition, row in rows if partition in partitions]

    ids = random.Random(count)
    partitions = {ids.randbytes(16).hex() for _ in range(60)} | {"!", "55555555", "é"}
    rows = [(n, n) for n in range(15)]
    await asyncio.gather(*(engine.write(p, [Put(THREAD_LINKS, rows)], level=Q) for p in partitions))
    shares = {share: await scanned(share) for share in (Share(n, count) for n in range(count))}
    everything = [pair for found in shares.values() for pair in found]
    assert sorted(everything) == sorted((p, row) for p in partitions for row in rows)
    for share, found in shares.items():
        assert len(found) > len(everything) / count / 2
        assert await scanned(share, after=found[-1][0]) == []
        third = found[2 * len(rows)][0]
        await engine.write(third, [DeleteRange(THREAD_LINKS)], level=Q)
        assert await scanned(share, after=third) == found[3 * len(rows) :]


async def test_cancelled_call_does_not_disturb_the_next(engine, account):
    await engine.write(account, [Put(THREAD_LINKS, [(1, 1)])], level=Q)
    call = asyncio.create_task(engine.get(THREAD_LINKS, account, (2,), level=Q))
    await asyncio.sleep(0)
    call.cancel()
    assert await engine.get(THREAD_LINKS, account, (1,), level=Q) == (1, 1)


async def test_writes_outlive_the_engine_which_then_refuses_calls(engine, store_url, account):
    first = await open_engine(store_url)
    await first.write(account, [Put(THREAD_LINKS, [(1, 1)])], level=Q)
    await first.close()
    assert await engine.slice(THREAD_LINKS, account, level=Q) == [(1, 1)]
    with pytest.raises(Unavailable):
        await first.write(account, [Put(THREAD_LINKS, [(2, 2)])], level=Q)
