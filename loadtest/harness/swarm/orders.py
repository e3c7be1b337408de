"""What the clients are told, and what they report."""

from enum import StrEnum

from msgspec import Struct

from loadtest.harness.population import Population

TIMEOUT_SECONDS = 10


class Workload(StrEnum):
    READERS = "readers"
    DAY = "day"


class Stage(Struct, frozen=True):
    seconds: float
    clients: int


class Habits(Struct, frozen=True, kw_only=True):
    workload: Workload = Workload.READERS
    visit_seconds: float = 100
    arrivals: float = 0.05  # for each visit, which gives a client 43 messages a day
    streams: int = 0
    level: str | None = None


class Orders(Struct, frozen=True):
    url: str
    population: Population
    habits: Habits
    stages: list[Stage]


class Outcome(StrEnum):
    RIGHT = "right"
    WRONG = "wrong"
    SHED = "shed"  # 503
    ERROR = "error"  # any other status, a broken connection or a timeout


class Sample(Struct, frozen=True, array_like=True, gc=False):
    at: float  # when it began, in seconds since 1970
    operation: str
    ms: float
    outcome: Outcome


class Log(Struct):
    started: float = 0
    samples: list[Sample] = []
    lags: list[tuple[float, float]] = []  # when a visit was due, and how many ms late it began
    complaints: dict[str, str] = {}  # the first of each operation and outcome
