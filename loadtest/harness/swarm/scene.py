"""What all clients share: the clock, the log, and what is known of each mailbox."""

from bisect import bisect
from dataclasses import dataclass, field
from itertools import accumulate

from gevent.event import Event

from loadtest.harness.population import Seeded
from loadtest.harness.swarm.orders import Log, Orders, Outcome, Sample


@dataclass(eq=False)
class Stream:
    owed_since: float | None = None  # when a delivery began that no event has followed yet


@dataclass(eq=False)
class Inbox:
    """Many clients change one mailbox at once, so its total is only known between bounds."""

    seeded: Seeded
    at_start: int = 0
    arrivals_begun: int = 0
    arrivals_done: int = 0
    archivings_begun: int = 0
    streams: list[Stream] = field(default_factory=list)


class Scene:
    def __init__(self, orders: Orders) -> None:
        self.orders = orders
        self.habits = orders.habits
        self.pool = orders.population.pool
        self.inboxes = [Inbox(seeded) for seeded in orders.population.mailboxes]
        self.log = Log()
        self.go = Event()
        self.visits_under_way = 0
        self._ends = list(accumulate(stage.seconds for stage in orders.stages))

    @property
    def end(self) -> float:
        return self.log.started + self._ends[-1]

    def clients_at(self, moment: float) -> int:
        stage = bisect(self._ends, moment - self.log.started)
        return self.orders.stages[stage].clients if stage < len(self._ends) else 0

    def record(self, sample: Sample, complaint: object = None) -> None:
        self.log.samples.append(sample)
        if sample.outcome is not Outcome.RIGHT:
            self.log.complaints.setdefault(f"{sample.operation}, {sample.outcome}", str(complaint))
