"""A compiled script, and all that changes while it runs on one message."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from mailstore.sieve.actions import Keep, Outcome, Sighting
from mailstore.sieve.context import Account, Envelope
from mailstore.sieve.errors import Fault, RunError
from mailstore.sieve.limits import MAX_VARIABLE_LENGTH, MAX_VARIABLES, MAX_WORK
from mailstore.sieve.reading.message import Message
from mailstore.sieve.running.decisions import Decisions
from mailstore.sieve.running.flags import flag_names

Step = Callable[["Run"], None]
Test = Callable[["Run"], bool]

_DECODING = 500  # the work for each byte of a header field


class Include(NamedTuple):
    name: str
    personal: bool = True  # or else one of the operator's global scripts


@dataclass(frozen=True, slots=True)
class Script:
    """It holds no state, so any number of runs and threads may share it."""

    extensions: frozenset[str]
    includes: tuple[Include, ...]
    redirects: tuple[str | None, ...]  # reachable or not; None for one made of variables
    body: Step


class Variable(NamedTuple):
    name: bytes
    is_global: bool


FLAGS = Variable(b"", is_global=True)  # the internal variable of RFC 5232 section 3


class Stop(Exception):
    """Ends the run."""


class Return(Exception):
    """Ends the script that is running."""


@dataclass(slots=True)
class Frame:
    """What each script has for itself (RFC 6609 section 3.4)."""

    script: Script
    include: Include | None = None
    nesting: int = 0  # of the blocks around the includes that led here
    variables: dict[bytes, bytes] = field(default_factory=dict)
    matched: Sequence[bytes] = ()


class Run:
    def __init__(
        self,
        script: Script,
        message: Message,
        envelope: Envelope,
        account: Account,
        scripts: Mapping[Include, Script],
    ) -> None:
        self.message, self.envelope, self.account = message, envelope, account
        self.scripts = scripts
        self.frames = [Frame(script)]
        self.included = [script]
        self.line = 1
        self.decisions = Decisions()
        self.sightings: dict[str, Sighting] = {}
        self._globals: dict[bytes, bytes] = {}
        self._decoded: set[bytes] = set()
        self._work = 0

    def finish(self) -> Outcome:
        try:
            self.frames[0].script.body(self)
        except (Stop, Return):
            pass
        except Fault as fault:
            include = self.frames[-1].include
            error = RunError(self.line, str(fault), include.name if include else None)
            return Outcome((Keep(implicit=True),), error=error)
        return self.outcome()

    def outcome(self) -> Outcome:
        flags = flag_names([self.get(FLAGS)])
        return Outcome(self.decisions.actions(flags), tuple(self.sightings.values()))

    def spend(self, work: int) -> None:
        """Called before the work is done."""
        self._work += work
        if self._work > MAX_WORK:
            raise Fault("the script needs too much work for this message")

    def spend_on_field(self, name: bytes) -> None:
        """Once a run, even if another has decoded it: a run must not depend on the others."""
        if name not in self._decoded and name in self.message.fields:
            self._decoded.add(name)
            self.spend(_DECODING * sum(map(len, self.message.fields[name])))

    def get(self, variable: Variable) -> bytes:
        values = self._globals if variable.is_global else self.frames[-1].variables
        return values.get(variable.name, b"")

    def set(self, variable: Variable, value: bytes) -> None:
        values = self._globals if variable.is_global else self.frames[-1].variables
        values[variable.name] = shortened(value)
        if len(values) - (FLAGS.name in values) > MAX_VARIABLES:
            raise Fault(f"the scripts have more than {MAX_VARIABLES} global variables")


def shortened(value: bytes) -> bytes:
    """To what a variable holds, and not in the middle of a character."""
    end = MAX_VARIABLE_LENGTH
    while end < len(value) and value[end] & 0xC0 == 0x80 and end > MAX_VARIABLE_LENGTH - 3:
        end -= 1
    return value[:end]
