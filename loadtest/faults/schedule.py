"""What a seed means: the faults, their targets and their times.

The three tracks run side by side, and the faults of one track in turn. Every seed has every kind
of trouble, in an order and a form of its own.
"""

from dataclasses import dataclass
from enum import StrEnum
from itertools import permutations
from random import Random

from loadtest.faults.network import NODES, Link
from loadtest.faults.servers import SERVERS
from loadtest.faults.traps import Moment

# Nodes take about 20 seconds to give one another up. Only then do they refuse, and keep hints.
_LONG_SECONDS = 24


class Harm(StrEnum):
    KILL = "kill"
    RESTART = "restart"
    FREEZE = "freeze"


@dataclass(frozen=True)
class OnNodes:
    harm: Harm
    nodes: tuple[int, ...]

    def __str__(self) -> str:
        return f"{self.harm}: node {' and '.join(map(str, self.nodes))}"


@dataclass(frozen=True)
class OnServer:
    harm: Harm
    server: int

    def __str__(self) -> str:
        return f"{self.harm}: server {self.server}"


@dataclass(frozen=True)
class InACommit:
    harm: Harm
    server: int
    moment: Moment

    def __str__(self) -> str:
        return f"{self.harm} in a commit, {self.moment}: server {self.server}"


@dataclass(frozen=True)
class Cut:
    links: tuple[Link, ...]

    def __str__(self) -> str:
        return "cut: " + " ".join(f"{source}>{target}" for source, target in self.links)


@dataclass(frozen=True)
class Skew:
    seconds: int

    def __str__(self) -> str:
        return f"skew: {self.seconds:+} s"


Fault = OnNodes | OnServer | InACommit | Cut | Skew


@dataclass(frozen=True)
class Step:
    calm: float  # seconds before the fault
    fault: Fault
    seconds: float  # until it is undone; a start takes its own time after that


def tracks_of(seed: int) -> list[list[Step]]:
    random = Random(seed)
    return [_for_nodes(random), _for_servers(random), _for_the_clock(random)]


def _for_nodes(random: Random) -> list[Step]:
    def some() -> tuple[int, ...]:
        return tuple(sorted(random.sample(NODES, random.choice([1, 1, 2]))))

    ending = OnNodes(random.choice([Harm.KILL, Harm.KILL, Harm.RESTART]), some())
    lasting: list[Fault] = [OnNodes(Harm.FREEZE, some()), Cut(_links(random))]
    long = random.choice(lasting) if random.random() < 0.25 else None
    steps = [Step(random.uniform(2, 4), ending, random.uniform(0, 2))] + [
        Step(random.uniform(2, 4), fault, _LONG_SECONDS if fault is long else random.uniform(3, 7))
        for fault in lasting
    ]
    return random.sample(steps, len(steps))


def _links(random: Random) -> tuple[Link, ...]:
    a, b, c = random.sample(NODES, 3)
    shapes = [
        [(a, b), (b, a), (a, c), (c, a)],  # one node is alone
        [(a, b), (b, a)],  # two meet only through the third
        [(b, a), (c, a)],  # one is deaf
        list(permutations(NODES, 2)),  # each is alone
    ]
    return tuple(sorted(random.choice(shapes)))


def _for_servers(random: Random) -> list[Step]:
    """Every seed kills a server that has answered for a commit and has not sent its batch."""
    others = [moment for moment in Moment if moment is not Moment.ANSWERED]
    strikes = [
        (Harm.KILL, Moment.ANSWERED),
        (Harm.FREEZE, random.choice([Moment.ANSWERED, Moment.ANSWERED, *others])),
        (random.choice([Harm.KILL, Harm.FREEZE]), random.choice(others)),
    ]
    faults: list[Fault] = [InACommit(harm, random.choice(SERVERS), at) for harm, at in strikes]
    faults.append(OnServer(random.choice(list(Harm)), random.choice(SERVERS)))
    random.shuffle(faults)
    return [Step(random.uniform(1, 3), fault, random.uniform(1, 4)) for fault in faults]


def _for_the_clock(random: Random) -> list[Step]:
    return [
        Step(random.uniform(0, 3), Skew(sign * random.choice([2, 30, 120])), random.uniform(8, 12))
        for sign in random.sample([1, -1], 2)
    ]
