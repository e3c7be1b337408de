"""What many accounts cost the hourly sweep and the operator's list."""

import asyncio
import secrets
import time
from collections.abc import Callable, Iterator
from functools import partial
from random import Random

from loadtest.harness import rig
from loadtest.harness.timing import Client, medians
from loadtest.scenarios.bounds import Finding
from mailstore.accounts import lifecycle
from mailstore.cli.options import run
from mailstore.engines.port import Level
from mailstore.mail.model.preparing import prepare_raw
from mailstore.mail.model.values import INBOX, MessageState
from mailstore.mail.storage.worker import AccountStore, Worker
from mailstore.schema.tables.tasks import TASK_CLOCKS
from mailstore.server.settings import Settings
from mailstore.server.wiring import new_service
from mailstore.service.deferred import accepting
from mailstore.tasks import sweeps

_DESIGN_POINT = 100_000  # accounts
_AT_ONCE = 8
_PAGE = 50


def measure(beside: str, many: int) -> Iterator[Finding]:
    few = many // 10
    with rig.scratch_store(beside) as small, rig.scratch_store(beside) as large:
        for store, count in ((small, few), (large, many)):
            run(store, partial(_populate, count), create=True)
        first, second = (seconds * _DESIGN_POINT / many / 60 for seconds in run(large, _two_sweeps))
        for name, minutes in (("every job due", first), ("nothing due", second)):
            yield Finding(
                f"one worker's sweep of {many:,} accounts, with {name}",
                f"at that rate, {minutes:.1f} minutes for {_DESIGN_POINT:,}",
                "under an hour",
                minutes < 60,
            )
        yield _listing(small, few, large, many)


def _address(number: int) -> str:
    return f"user-{number:06}@{rig.DOMAIN}"


async def _populate(count: int, worker: Worker) -> None:
    """Each account gets a message, since the sweep does not visit one that never had mail."""
    message = prepare_raw(b"Subject: Welcome\r\n\r\nHello.\r\n", received_at=int(time.time()))
    numbers = iter(range(count))

    async def add_each() -> None:
        for number in numbers:
            account = await lifecycle.create(worker.engine, _address(number))
            store = AccountStore(worker, account.id)
            await accepting.add(store, message, MessageState(INBOX), None)

    await asyncio.gather(*(add_each() for _ in range(_AT_ONCE)))


async def _two_sweeps(worker: Worker) -> list[float]:
    """In seconds. The first also indexes each account's message."""
    service, seconds = new_service(worker, {}, Settings(store="")), []
    try:
        for _ in range(2):
            began = time.perf_counter()
            await sweeps.sweep(worker.engine, service.runner.periodic_jobs)
            seconds.append(time.perf_counter() - began)
            await _make_due(worker)
    finally:
        await service.runner.stop()
        await service.indexer.close()
    return seconds


async def _make_due(worker: Worker) -> None:
    """Sets the sweep's clocks back, in place of an hour's wait."""
    engine, level = worker.engine, Level.QUORUM
    async for name, (moment,) in engine.scan(TASK_CLOCKS, level=level):
        await engine.compare_and_set(
            TASK_CLOCKS, name, expected={"moment": moment}, values={"moment": 1}, level=level
        )


def _listing(small: str, few: int, large: str, many: int) -> Finding:
    token = secrets.token_hex(32)
    with (
        rig.serving(small, admin_token=token) as one,
        rig.serving(large, admin_token=token) as other,
        one.client(token) as in_small,
        other.client(token) as in_large,
    ):
        ms = medians({few: _random_page(in_small, few), many: _random_page(in_large, many)}, 30)
    return Finding(
        f"a page of the account list, among {few:,} accounts and among {many:,}",
        f"{ms[few]:.1f} ms and {ms[many]:.1f} ms",
        "at most 1.25 times as long",
        ms[many] <= 1.25 * ms[few],
    )


def _random_page(client: Client, accounts: int) -> Callable[[], object]:
    pick = partial(Random(0).randint, 0, max(accounts - _PAGE - 1, 0))
    return lambda: client.get("/v1/admin/accounts", after=_address(pick()), limit=_PAGE)
