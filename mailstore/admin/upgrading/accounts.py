"""Upgrading every account of a store. It can be killed at any point, and run again."""

from collections.abc import Callable
from dataclasses import dataclass
from operator import itemgetter

from mailstore.accounts import records
from mailstore.admin.upgrading import domains, format_1
from mailstore.engines.port import Engine, Level, Put
from mailstore.mail.model.values import FORMAT
from mailstore.mail.storage.worker import Worker
from mailstore.pooling import each_of
from mailstore.schema.tables.mail import HEADS
from mailstore.schema.tables.tasks import TASK_CLOCKS

AT_ONCE = 8

_MARK = "format"  # the name of a row that says to which format every account was brought


@dataclass
class Progress:
    accounts: int
    numbers: int  # of messages, by which the work is measured
    accounts_done: int = 0
    numbers_done: int = 0


async def is_upgraded(engine: Engine) -> bool:
    return await engine.get(TASK_CLOCKS, _MARK, level=Level.QUORUM) == (FORMAT,)


async def count_behind(engine: Engine) -> int:
    return sum(format != FORMAT for format, _ in (await _heads(engine)).values())


async def upgrade(worker: Worker, on_progress: Callable[[Progress], None] = lambda _: None) -> int:
    """Gives how many accounts needed it."""
    engine, heads = worker.engine, await _heads(worker.engine)
    await domains.upgrade(engine)
    behind = {account: end - 1 for account, (format, end) in heads.items() if format != FORMAT}
    # One that has never been used has no head yet, and an old server could still give it one.
    unused = [r.id async for r in records.scan(engine) if r.live and r.id not in heads]
    progress = Progress(len(behind) + len(unused), sum(behind.values()))

    def advance(numbers: int) -> None:
        progress.numbers_done = min(progress.numbers_done + numbers, progress.numbers)
        on_progress(progress)

    async def upgrade_one(account: str) -> None:
        await format_1.upgrade(worker, account, advance)
        progress.accounts_done += 1
        on_progress(progress)

    await each_of([*behind, *unused], upgrade_one, AT_ONCE)
    await engine.write(_MARK, [Put(TASK_CLOCKS, [(FORMAT,)])], level=Level.QUORUM)
    return len(behind)


async def _heads(engine: Engine) -> dict[str, tuple[int | None, int]]:
    """The format and the next message number of each account."""
    pick = itemgetter(format_1.HEAD.index("format"), format_1.HEAD.index("next_message"))
    found = engine.scan(HEADS, level=Level.QUORUM, columns=format_1.HEAD)
    return {account: pick(row) async for account, row in found if pick(row)[1]}
