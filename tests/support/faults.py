"""A wrapper of the port that counts calls, and fails the one that a test chooses."""

from dataclasses import dataclass

from mailstore.errors import OutcomeUnknown, Unavailable
from mailstore.schema.table import Table
from mailstore.schema.tables import mail

READS = ("get", "get_many", "slice")
WRITES = ("compare_and_set", "apply", "write")
MAIL_TABLES = {table.name for table in vars(mail).values() if isinstance(table, Table)}


class Killed(Exception):
    """An `error` that nothing retries, for a worker that is to stop dead."""


@dataclass(frozen=True)
class Call:
    method: str
    table: str | None  # None for `apply` and `write`, which may span several


class FaultyEngine:
    """Passes calls on to `engine`, and lists them in `calls`."""

    def __init__(self, engine):
        self.engine = engine
        self.reset()

    def reset(self):
        """Forgets the calls so far, and any fault."""
        self.calls = []
        self.failed = False
        self.fail(0, times=0)

    @property
    def reads(self):
        """Of mail, and so not of tokens, which a worker makes every few seconds."""
        return [call for call in self.calls if call.table in MAIL_TABLES]

    def fail(self, n, *, after=False, times=1, error=None):
        """Fails the n-th call from now, counted from 0, and the `times - 1` that follow it.

        It raises `Unavailable` before it takes effect. With `after` it takes effect first, and a
        write raises `OutcomeUnknown`. `error` replaces either: a write that is lost on its way is
        `error=OutcomeUnknown` without `after`.
        """
        first = len(self.calls) + n
        self._failing = range(first, first + times)
        self._after = after
        self._error = error

    def __getattr__(self, method):
        if method not in READS + WRITES:
            return getattr(self.engine, method)

        async def call(*args, **kwargs):
            failing = len(self.calls) in self._failing
            self.calls.append(Call(method, getattr(args[0], "name", None)))
            if not failing:
                return await getattr(self.engine, method)(*args, **kwargs)
            self.failed = True
            if self._after:
                await getattr(self.engine, method)(*args, **kwargs)
            usual = OutcomeUnknown if self._after and method in WRITES else Unavailable
            raise (self._error or usual)(f"a fault was injected into {method}")

        return call
