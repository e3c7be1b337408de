"""The ordinary checker, on many accounts at once. It repairs nothing, so a task can be repeated."""

from functools import partial

from pyspark.sql import SparkSession

from mailstore.admin.checking import checker
from mailstore.analytics.paced import through_port
from mailstore.analytics.results import Verdict, Verdicts
from mailstore.analytics.scope import Extent, JobScope
from mailstore.engines.port import Engine
from mailstore.errors import NotFound
from mailstore.mail.storage.worker import AccountStore, Worker

_TASKS_PER_CORE = 4  # so that the cores finish together
_MESSAGES_PER_TASK = 500_000  # so that a lost worker loses only minutes


def check(spark: SparkSession, scope: JobScope) -> Verdicts:
    if not scope.extents:
        return Verdicts([])
    context = spark.sparkContext
    wanted = max(_TASKS_PER_CORE * context.defaultParallelism, scope.size // _MESSAGES_PER_TASK)
    tasks = min(wanted, len(scope.extents))
    largest_first = sorted(scope.extents, key=lambda extent: -extent.end)
    shares = context.parallelize([largest_first[n::tasks] for n in range(tasks)], tasks)
    found = shares.flatMap(partial(through_port, scope.store, scope.read_rate, _check)).collect()
    return Verdicts(sorted(filter(None, found), key=lambda each: each.address))


async def _check(engine: Engine, extent: Extent) -> Verdict | None:
    try:
        report = await checker.check(AccountStore(Worker(engine), extent.account))
    except NotFound:  # it was removed meanwhile
        return None
    unchecked = [f"bodies were not checked: {report.unchecked}"] if report.unchecked else []
    return Verdict(extent.address, report.differences + unchecked)
