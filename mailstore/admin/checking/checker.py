"""Checking one account, and repairing it."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from mailstore.admin.checking import blobs
from mailstore.admin.checking.destroyed import KeptTotals
from mailstore.admin.checking.orphans import remove_orphans
from mailstore.admin.checking.outlines import check_outlines
from mailstore.admin.checking.survey import survey
from mailstore.admin.checking.suspects import AllCounts, Finding, Suspect
from mailstore.errors import BlobsUnavailable, RowDamaged, Unavailable
from mailstore.mail.commit.plan import Plan
from mailstore.mail.commit.queue import commit
from mailstore.mail.storage import heads
from mailstore.mail.storage.blobs import attachment, spool
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.mail.storage.worker import AccountStore, Worker
from mailstore.search.indexing import checking as search_index

_TOGETHER = 64
_ROUNDS = 5  # one mend can bring another difference to light


@dataclass
class Report:
    differences: list[str] = field(default_factory=list)  # those that are still there
    mended: list[str] = field(default_factory=list)
    bodies_removed: int | None = 0  # None if a replica was away
    unchecked: str | None = None  # why bodies and the search index were passed over


async def check(
    store: AccountStore, *, repair: bool = False, spares: blobs.Spares | None = None
) -> Report:
    # A worker of its own has nothing cached, so it sees the store as it is.
    worker = Worker(store.engine, tuning=store.worker.tuning)
    store, report = replace(store, worker=worker), Report()
    try:
        for round in range(1, _ROUNDS + 1):
            mended = len(report.mended)
            await _round(store, report, repair and round < _ROUNDS)
            if len(report.mended) == mended:
                break
        try:
            with spool.opened(worker):
                await _check_blobs(store, report, repair, spares)
                outline_faults = await check_outlines(store, repair=repair)
                (report.mended if repair else report.differences).extend(outline_faults)
                await _check_search(store, report, repair)
        except BlobsUnavailable as error:
            report.unchecked = str(error)
        if repair:
            try:
                report.bodies_removed = await remove_orphans(store)
            except Unavailable:
                report.bodies_removed = None
    except RowDamaged as error:  # without that row, a repair could take its mail for a stray
        report.differences.append(
            f"{error} The rest of the account was not checked."
            " Repair the cluster's replicas, or restore the account from a backup."
        )
    finally:
        await worker.settle()
    return report


async def _round(store: AccountStore, report: Report, repair: bool) -> None:
    found = await survey(store)
    report.differences, mended = [], len(report.mended)
    judge = partial(_judge, store, report, repair)
    await judge(found.threads, _TOGETHER)
    await judge(found.ruler_starts, 1)
    if len(report.mended) > mended:  # all else was compared with what has just been mended
        return
    await judge(found.rows, _TOGETHER)
    await judge(found.live_counts, 1)
    await judge([AllCounts(found.expected), KeptTotals()], 1)


async def _check_blobs(
    store: AccountStore, report: Report, repair: bool, spares: blobs.Spares | None
) -> None:
    """Holds come first, since they can be mended while the object store is away."""
    if bucket := await attachment.current(store.worker):
        needs = await blobs.needs_of(store)
        faults = await blobs.check_holds(store, needs, repair=repair)
        (report.mended if repair else report.differences).extend(faults)
        left, mended = await blobs.check_objects(store, bucket, needs, spares)
        report.differences += left
        report.mended += mended


async def _check_search(store: AccountStore, report: Report, repair: bool) -> None:
    """Comes last, because the index is made again from the mail as it has been mended."""
    problems = await search_index.verify(store)
    if problems and repair:
        await search_index.rebuild(store)
        left = await search_index.verify(store)
        report.mended += [problem for problem in problems if problem not in left]
        problems = left
    report.differences += problems


async def _judge(
    store: AccountStore, report: Report, repair: bool, suspects: Sequence[Suspect], together: int
) -> None:
    for start in range(0, len(suspects), together):
        # Most suspects in a busy account are cleared by a plain look, which holds up no writer.
        some = suspects[start : start + together]
        looks = await _examine(Snapshot(store, await heads.current(store)), some)
        some = [suspect for suspect, finding in zip(some, looks, strict=True) if finding]
        if some:
            findings, _ = await commit(store, partial(_confirm, some, repair), bulk=True)
            for text, mend in findings:
                (report.mended if repair and mend else report.differences).append(text)


async def _confirm(suspects: Sequence[Suspect], repair: bool, plan: Plan) -> list[Finding]:
    """Even a plan that writes nothing stands only if the head has not moved under it."""
    findings = [finding for finding in await _examine(plan, suspects) if finding]
    for _, mend in findings:
        if repair and mend:
            await mend(plan)
    return findings


async def _examine(snapshot: Snapshot, suspects: Sequence[Suspect]) -> list[Finding | None]:
    return await asyncio.gather(*(suspect.examine(snapshot) for suspect in suspects))
