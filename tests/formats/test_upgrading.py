"""The upgrade from format 1 when it is killed, is run twice at once, or meets an old server."""

import asyncio
import hashlib
from contextlib import asynccontextmanager, suppress
from itertools import count

import pytest
from pyroaring import BitMap

from mailstore.accounts import directory
from mailstore.admin.checking.checker import check
from mailstore.admin.upgrading import accounts as upgrading
from mailstore.admin.upgrading import format_1
from mailstore.engines.connect import open_engine
from mailstore.engines.port import Level, Put
from mailstore.errors import Unavailable
from mailstore.mail.model.ids import Ids
from mailstore.mail.model.values import INBOX, Kind
from mailstore.mail.reads import folders
from mailstore.mail.reads.reading import read
from mailstore.mail.storage import bodies, heads, redo, rows
from mailstore.mail.storage.catalog import all_collections
from mailstore.mail.storage.worker import AccountStore, Tuning, Worker
from mailstore.schema.tables.mail import HEADERS, HEADS
from mailstore.schema.tables.writing import DRAFTS
from tests.formats import frozen
from tests.support.api import letter, new_account, running_site
from tests.support.faults import WRITES, FaultyEngine, Killed

Q = Level.QUORUM
IMPATIENT = Tuning(patience=0)


@asynccontextmanager
async def old_store(directory):
    engine = await open_engine(frozen.embedded(directory))
    try:
        yield engine
    finally:
        await engine.close()


@pytest.fixture
async def old(tmp_path):
    async with old_store(tmp_path / "old") as engine:
        yield engine


async def upgrade(engine, *on_progress):
    worker = Worker(engine, tuning=IMPATIENT)
    try:
        return await upgrading.upgrade(worker, *on_progress)
    finally:
        await worker.settle()


async def stores_of(engine):
    every = await directory.all_accounts(engine)
    return {each.address[:3]: AccountStore(Worker(engine), each.id) for each in every}


async def assert_upgraded(engine):
    stores, digests = await stores_of(engine), {}
    for store in stores.values():
        assert (await check(store)).differences == []
    ada = stores["ada"]
    for record in map(rows.record_of, await engine.slice(HEADERS, ada.account, level=Q)):
        raw = await bodies.load(ada, record.fixed.body)
        digests[Ids(ada.account).message(record.number)] = hashlib.sha256(raw).hexdigest()
        assert record.state.uid == record.number
        assert record.fixed.crlf_size == len(raw.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n"))
    assert digests.items() >= frozen.answers("sqlite")["ada"]["sha256"].items()
    assert len(await engine.slice(HEADERS, stores["cat"].account, level=Q)) == 2
    every, _ = await read(ada, all_collections)
    assert all(bool(each.keyword) == (each.kind is Kind.TAG) for each in every)


async def kill_at(engine, call, *, after):
    """Gives whether the upgrade got that far."""
    faulty = FaultyEngine(engine)
    faulty.fail(call, after=after, times=10_000, error=Killed)
    with suppress(Killed):
        await upgrade(faulty)
    return faulty.failed


@pytest.mark.slow
async def test_it_goes_on_after_a_kill_at_any_write(tmp_path, old, monkeypatch):
    """A kill at a read leaves what a kill after the write before it does."""
    monkeypatch.setattr(upgrading, "AT_ONCE", 1)
    await upgrade(counting := FaultyEngine(old))
    writes = [n for n, call in enumerate(counting.calls) if call.method in WRITES]
    for call in writes:
        async with old_store(tmp_path / str(call)) as engine:
            assert await kill_at(engine, call, after=True)
            await upgrade(engine)
            await assert_upgraded(engine)


async def test_runs_that_are_all_cut_short_add_up(old, monkeypatch):
    monkeypatch.setattr(format_1, "STEP", 16)
    for call in count(0, 3):
        if not await kill_at(old, call, after=call % 2 > 0):
            break
    await assert_upgraded(old)


async def test_two_at_once_do_no_harm(old, monkeypatch):
    monkeypatch.setattr(format_1, "STEP", 8)
    await asyncio.gather(upgrade(old), upgrade(old))
    await assert_upgraded(old)


async def test_progress_is_told_within_an_account(old, monkeypatch):
    monkeypatch.setattr(format_1, "STEP", 8)
    told = []
    assert await upgrade(old, lambda now: told.append(now.numbers_done / now.numbers)) == 3
    assert (told == sorted(told), told[-1], len(set(told)) > 4) == (True, 1, True)
    assert await upgrade(old) == 0


async def test_rows_of_drafts_that_are_gone_are_removed(old):
    ada = (await stores_of(old))["ada"]
    kept = await old.slice(DRAFTS, ada.account, level=Q)
    await old.write(ada.account, [Put(DRAFTS, [("dgone", 9999, "", "")])], level=Q)
    await upgrade(old)
    assert await old.slice(DRAFTS, ada.account, level=Q) == kept


async def test_new_mail_follows_the_old_and_no_uid_zero_is_heard_of(old):
    await upgrade(old)
    ada = (await stores_of(old))["ada"]
    changes, head = await read(ada, lambda at: folders.changes_since(at, INBOX, 1))
    assert changes.vanished == BitMap()
    assert changes.folder.uid_next == head.next_message > changes.changed.uids.max()


async def test_an_account_is_not_served_until_it_is_upgraded(old):
    for store in (await stores_of(old)).values():
        with pytest.raises(Unavailable, match="mailstore migrate"):
            await heads.current(store)


async def assert_shuts_out_format_1(engine, account):
    """Before it reads or commits, that release finishes a commit that is not `applied`.

    It answers `unavailable` if the commit's `redo` does not begin with the byte 1.
    """
    columns = ("seq", "applied", "redo")
    seq, applied, stored = await engine.get(HEADS, account, level=Level.SERIAL, columns=columns)
    assert (applied or 0) < seq
    with pytest.raises(Unavailable):
        redo.decode(stored, b"\x01")


async def test_an_old_server_is_shut_out_of_old_accounts_and_unused_ones(old):
    await new_account(old, "new@example.com")
    await upgrade(old)
    for store in (await stores_of(old)).values():
        await assert_shuts_out_format_1(old, store.account)


async def test_an_old_server_stays_shut_out_whatever_is_committed(engine):
    async with running_site(engine) as site:
        me = await site.person()
        await me.collections()
        await assert_shuts_out_format_1(engine, me.account.id)
        await me.add(letter())
        await assert_shuts_out_format_1(engine, me.account.id)
