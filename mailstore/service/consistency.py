"""How many replicas a caller's reads and writes wait for."""

from typing import NamedTuple

from mailstore.engines.levels import CHOICES, Level, level_named
from mailstore.service.core import Service

LEVEL_NAMES = tuple(CHOICES)


class Consistency(NamedTuple):
    reads: Level
    writes: Level
    min_state: str | None  # signing in is refused unless the account has reached it
    may_be_stale: bool  # reads are below a quorum


def choose(service: Service, name: str | None = None, min_state: str | None = None) -> Consistency:
    """Without the `name` of a level, the server's settings apply."""
    worker, replicas = service.worker, service.worker.engine.replicas
    reads, writes = worker.read_level, worker.write_level
    if name is not None:
        reads = replicas.resolve(level_named(name), to_read=True)
        writes = replicas.resolve(level_named(name), to_read=False)
    if min_state is not None:
        # One replica can hold a head without its batch, so no state that it shows proves anything.
        reads = Level.QUORUM if replicas.is_below_quorum(reads) else reads
        writes = Level.QUORUM if replicas.is_below_quorum(writes) else writes
    return Consistency(reads, writes, min_state, replicas.is_below_quorum(reads))


def at_least_quorum(service: Service) -> Consistency:
    """The server's settings, each raised to a quorum if it is lower."""
    usual, quorum = choose(service), choose(service, "quorum")
    is_low = service.worker.engine.replicas.is_below_quorum
    reads = quorum.reads if is_low(usual.reads) else usual.reads
    writes = quorum.writes if is_low(usual.writes) else usual.writes
    return Consistency(reads, writes, None, is_low(reads))
