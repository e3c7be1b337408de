"""What a commit asks of the store, and that its shortcuts show nobody a wrong answer."""

import asyncio
import secrets
from itertools import cycle, islice

import pytest

from mailstore.admin.checking.checker import check
from mailstore.engines.port import Level
from mailstore.errors import Unavailable
from mailstore.mail.commit import memory
from mailstore.mail.commit.committer import committer_of
from mailstore.mail.commit.queue import commit
from mailstore.mail.model.edits import Edit
from mailstore.mail.model.values import INBOX
from mailstore.mail.reads.reading import read
from mailstore.mail.storage import heads
from mailstore.mail.storage.worker import AccountStore, Tuning, Worker
from mailstore.schema.tables.mail import HEADS
from mailstore.service.deferred.writes import DeferredChange
from mailstore.service.delivery import final
from tests.support.api import letter, new_account
from tests.support.faults import READS, WRITES, FaultyEngine
from tests.support.rigs import fill

TRUSTING = Tuning(trust=3600, patience=0.05)
WARY = Tuning(trust=0)


class Rounds(FaultyEngine):
    """Holds calls until no more are made, and so counts those that come one after another."""

    _next = None

    def reset(self):
        super().reset()
        self.rounds = self.rounds_to_commit = self.rows = 0

    def __getattr__(self, method):
        passing = super().__getattr__(method)
        if method not in READS + WRITES:
            return passing

        async def call(*args, **options):
            self._next = self._next or asyncio.create_task(self._round())
            together, done = await self._next
            together.append(answer := asyncio.ensure_future(passing(*args, **options)))
            await done
            found = answer.result()
            if method == "compare_and_set":
                self.rounds_to_commit = self.rounds
            elif method in READS:
                self.rows += len(found) if isinstance(found, list) else bool(found)
            return found

        return call

    async def _round(self):
        for _ in range(50):
            await asyncio.sleep(0)
        self.rounds, self._next, together = self.rounds + 1, None, []

        async def all_answered():
            for _ in range(5):
                await asyncio.sleep(0)
            await asyncio.wait(together)

        return together, asyncio.create_task(all_answered())


class HeldBatches(FaultyEngine):
    """Keeps batches back until `go` is set, on the embedded store too."""

    def __init__(self, engine):
        super().__init__(engine)
        self.go, self.are_lost = asyncio.Event(), False
        self.go.set()

    async def compare_and_set(self, *args, rest=None, **options):
        return await self.__getattr__("compare_and_set")(*args, **options)

    async def apply(self, *args, **options):
        await self.go.wait()
        if self.are_lost:
            raise Unavailable("The batch is lost.")
        await self.engine.apply(*args, **options)


@pytest.fixture
async def account(engine):
    account, _ = await new_account(engine)
    await fill(AccountStore(Worker(engine), account.id), 40)
    return account


async def deliver(worker, account):
    raw = letter("News", Message_ID=f"<{secrets.token_hex(4)}@example.org>")
    await final.deliver(worker, account, raw, sender="a@example.org")


async def mark(worker, account, number=1, **edit):
    change = DeferredChange(number, Edit(**edit or {"seen": True}))
    await change.commit(AccountStore(worker, account.id), None)


async def inbox(worker, account, **options):
    store = AccountStore(worker, account.id, **options)
    found, _ = await read(store, lambda snapshot: snapshot.collection(INBOX))
    return found.counts.total, found.counts.unread


async def assert_sound(account, *workers):
    for worker in workers:
        await worker.settle()
    assert (await check(AccountStore(Worker(workers[0].engine), account.id))).differences == []


@pytest.mark.parametrize(
    ("case", "delivery", "marking"),
    [  # round trips up to the answer, calls in all, and rows read
        ("cold", (4, 13, 21), (5, 9, 8)),
        ("warm", (3, 8, 1), (4, 6, 3)),
        ("in a burst", (3, 7, 0), (3, 5, 2)),
        ("in turns", (3, 8, 1), (4, 6, 3)),
    ],
)
async def test_a_delivery_and_a_mark_ask_little(engine, account, case, delivery, marking):
    counting = Rounds(engine)
    workers = {
        "cold": [Worker(counting) for _ in range(10)],
        "warm": [Worker(counting, tuning=WARY)],
        "in a burst": [Worker(counting, tuning=TRUSTING)],
        "in turns": [Worker(counting, tuning=TRUSTING) for _ in range(2)],
    }[case]
    costs = []
    for n, worker in enumerate(islice(cycle(workers), 10)):
        counting.reset()
        await (deliver(worker, account) if n < 5 else mark(worker, account, n))
        await worker.settle()
        costs.append((counting.rounds_to_commit, len(counting.calls), counting.rows))
    assert (costs[4], costs[9]) == (delivery, marking)
    await assert_sound(account, *workers)


async def test_answer_comes_before_the_batch_and_every_reader_sees_the_change(engine, account):
    held = HeldBatches(engine)
    writer, other = Worker(held, tuning=Tuning(trust=3600)), Worker(engine, tuning=TRUSTING)
    assert await inbox(writer, account) == await inbox(other, account) == (40, 40)
    held.go.clear()
    await deliver(writer, account)
    below_a_quorum = inbox(writer.forgetful, account, level=Level.ONE, may_be_stale=True)
    waiting = asyncio.gather(inbox(writer, account), below_a_quorum, writer.settle())
    assert await inbox(other, account) == (41, 41)
    assert not waiting.done()
    held.go.set()
    assert await waiting == [(41, 41), (41, 41), None]


async def test_next_commit_does_not_overwrite_the_redo_of_a_lost_batch(engine, account):
    held = HeldBatches(engine)
    writer = Worker(held, tuning=TRUSTING)
    await deliver(writer, account)
    await writer.settle()
    held.are_lost = True
    await deliver(writer, account)
    with pytest.raises(Unavailable):
        await mark(writer, account)
    held.are_lost = False
    await mark(writer, account)
    assert await inbox(Worker(engine), account) == (42, 41)
    await assert_sound(account, writer)


@pytest.mark.parametrize("commits_behind", [1, 2])
async def test_nothing_is_answered_from_outdated_memory(engine, account, commits_behind):
    async def outdated():
        """A worker that remembers the first message as read, which it no longer is."""
        worker, other = Worker(engine, tuning=TRUSTING), Worker(engine)
        await mark(worker, account)
        await mark(other, account, seen=False)
        if commits_behind > 1:
            await deliver(other, account)
        await other.settle()
        return worker

    async def refuse_if_read(plan):
        assert not (await plan.record(1)).state.seen

    await commit(AccountStore(await outdated(), account.id), refuse_if_read)
    await mark(worker := await outdated(), account)  # which seems to change nothing
    total, unread = await inbox(worker, account)
    assert unread == total - 1
    await mark(worker := await outdated(), account, starred=True)
    total, unread = await inbox(worker, account)
    assert unread == total
    await assert_sound(account, worker)


async def test_redo_of_another_commit_is_not_followed(engine, account):
    class Mismatched(FaultyEngine):
        async def get(self, table, *args, columns=None, **options):
            row = await self.engine.get(table, *args, columns=columns, **options)
            return (*row[:-1], own_redo) if table is HEADS and columns[-1] == "redo" else row

    worker, other = Worker(Mismatched(engine), tuning=WARY), Worker(engine)
    await mark(worker, account)
    own_redo = (await heads.read_head(AccountStore(other, account.id), with_redo=True)).redo
    await mark(other, account, 2)
    await other.settle()
    await mark(worker, account, 3)
    assert await inbox(worker, account) == (40, 37)
    await assert_sound(account, worker)


async def test_memory_of_an_account_is_bounded(engine, account, monkeypatch):
    monkeypatch.setattr(memory, "ACCOUNT_BYTES", 5000)
    worker = Worker(engine, tuning=TRUSTING)
    for number in range(1, 11):
        await mark(worker, account, number)
    assert committer_of(worker).memories.currsize <= 5000
    await assert_sound(account, worker)
