"""Periodic jobs, and when each is next due for an account.

A job answers with the time at which it wants the account again. The answers are kept in the
account's schedule, with the state that the account was in before the jobs ran. So one read tells
the sweep that there is nothing to do. A schedule is derived: without one, every job is due.
"""

import logging
import math
import random
import time
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from msgspec import json

from mailstore.engines.port import DeleteRange, Engine, Level, Put, Share
from mailstore.errors import NotFound, StoreError
from mailstore.schema.tables.tasks import TASK_MARKS

log = logging.getLogger(__name__)

NEXT_SWEEP = 0.0
NOTHING_DUE = math.inf
# Whatever a job answers, it gets every account within this time, in case it was wrong.
LONGEST_REST = 7 * 86400


@dataclass(frozen=True, slots=True)
class PeriodicJob:
    """Work on one account, which may be repeated, and cut short anywhere.

    `run` takes the account, and returns when it is next due. If it raises, that is the next sweep.

    A new `name` makes the job due for every account, so the name includes any setting or version
    that the answer depends on. A job that `follows_commits` is also due once the account has
    changed. One whose work comes without a commit can `find` the accounts of a share that have any.
    """

    name: str
    run: Callable[[str], Awaitable[float]]
    follows_commits: bool = False
    find: Callable[[Share], Awaitable[Collection[str]]] | None = None


class _Schedule(NamedTuple):
    state: str
    due: Mapping[str, int]  # by the job's name


async def run_due(
    engine: Engine, jobs: Sequence[PeriodicJob], account: str, state: str, found: Collection[str]
) -> None:
    """Runs the jobs that are due for an account in `state`, and those named in `found`."""
    old, now = await _read(engine, account), time.time()
    due = {job.name: old.due.get(job.name, 0) for job in jobs}
    chosen = [
        job
        for job in jobs
        if due[job.name] <= now or job.name in found or (job.follows_commits and state != old.state)
    ]
    if not chosen:
        return
    # At random, so that accounts which were swept together do not all come due together.
    latest = now + LONGEST_REST * random.uniform(0.5, 1)
    for job in chosen:
        due[job.name] = math.ceil(min(await _attempt(job, account), latest))
    put = Put(TASK_MARKS, [(state, json.encode(due).decode())], ttl=LONGEST_REST)
    await engine.write(_key(account), [put], level=Level.QUORUM)


async def read_bookmark(engine: Engine, account: str, walk: str) -> int | None:
    """How far a long walk over the account has come. An account has one bookmark."""
    row = await engine.get(TASK_MARKS, _bookmark_key(account), level=Level.QUORUM)
    return int(row[1]) if row and row[0] == walk else None


async def write_bookmark(engine: Engine, account: str, walk: str, place: int) -> None:
    """It lasts for several of the longest rests."""
    put = Put(TASK_MARKS, [(walk, str(place))], ttl=4 * LONGEST_REST)
    await engine.write(_bookmark_key(account), [put], level=Level.QUORUM)


async def forget(engine: Engine, account: str) -> None:
    """Deletes the account's schedule and bookmark."""
    for key in (_key(account), _bookmark_key(account)):
        await engine.write(key, [DeleteRange(TASK_MARKS)], level=Level.QUORUM)


async def _attempt(job: PeriodicJob, account: str) -> float:
    """One job's trouble holds up no other."""
    try:
        return await job.run(account)
    except NotFound:  # the account is being removed
        pass
    except StoreError as error:
        log.warning("The job '%s' was cut short for account %s: %s", job.name, account, error)
    except Exception:
        log.exception("The job '%s' failed for account %s", job.name, account)
    return NEXT_SWEEP


async def _read(engine: Engine, account: str) -> _Schedule:
    state, due = await engine.get(TASK_MARKS, _key(account), level=Level.QUORUM) or ("", "{}")
    return _Schedule(state, json.decode(due, type=dict[str, int]))


def _key(account: str) -> str:
    """A schedule is a row of its own in `task_marks`, whose two columns take any text."""
    return f"schedule/{account}"


def _bookmark_key(account: str) -> str:
    return f"bookmark/{account}"
