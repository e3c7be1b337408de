"""An account's store at the level that a caller has chosen, once `Replicas.resolve` has seen it."""

from mailstore.engines.port import Level
from mailstore.mail.storage.worker import AccountStore, Worker


def to_read(worker: Worker, account: str, level: Level, quota: int | None = None) -> AccountStore:
    """Below a quorum, it is given a worker that keeps nothing of what it reads."""
    if worker.engine.replicas.is_below_quorum(level):
        return AccountStore(worker.forgetful, account, level, quota, may_be_stale=True)
    return AccountStore(worker, account, level, quota)


def to_write(worker: Worker, account: str, level: Level, quota: int | None = None) -> AccountStore:
    """A commit always takes a quorum. A lower level says what to do when there is none."""
    if worker.engine.replicas.is_below_quorum(level):
        return AccountStore(worker, account, Level.QUORUM, quota, defers_at=level)
    return AccountStore(worker, account, level, quota)
