"""The checked arguments of one command or test, as its definition reads them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from mailstore.sieve.compiling.scope import Scope, Text
from mailstore.sieve.errors import Fault, ScriptError
from mailstore.sieve.limits import COMPARISON, STEP
from mailstore.sieve.running.state import Run, Step, Test
from mailstore.sieve.syntax.tree import Argument

T = TypeVar("T")

_CHECKING = 20  # the work for each byte of a string that is only known when the script runs


@contextmanager
def at_line(line: int) -> Iterator[None]:
    try:
        yield
    except Fault as fault:
        raise ScriptError(line, str(fault)) from None


@dataclass(frozen=True, slots=True)
class Arguments:
    scope: Scope
    bound: Mapping[str, Argument]
    tests: Sequence[Test]
    block: Step
    depth: int  # of the blocks around it

    def __contains__(self, name: str) -> bool:
        return name in self.bound

    def number(self, name: str) -> int:
        return self.bound[name].number

    def constants(self, name: str) -> list[bytes]:
        texts = self.texts(name)
        constants = [text for text in texts if isinstance(text, bytes)]
        if len(constants) < len(texts):
            raise ScriptError(self.bound[name].line, f'a variable cannot be used for the "{name}"')
        return constants

    def texts(self, name: str) -> list[Text]:
        with at_line(self.bound[name].line):
            return [self.scope.text(written) for written in self.bound[name].strings]

    def string(self, name: str, read: Callable[[bytes], T]) -> Callable[[Run], T]:
        """`read` checks and converts it: now if it is constant, or else in each run."""
        with at_line(self.bound[name].line):
            return _value(self.texts(name)[0], read)

    def optional(self, name: str, read: Callable[[bytes], T]) -> Callable[[Run], T | None]:
        return self.string(name, read) if name in self else lambda run: None

    def strings(self, name: str, read: Callable[[bytes], T]) -> Callable[[Run], Sequence[T]]:
        """Empty if it was not given."""
        if name not in self:
            return lambda run: ()
        texts = self.texts(name)
        with at_line(self.bound[name].line):
            if all(isinstance(text, bytes) for text in texts):
                constants = [read(text) for text in self.constants(name)]
                return lambda run: constants
            values = [_value(text, read) for text in texts]

        def evaluate(run: Run) -> list[T]:
            run.spend(COMPARISON * len(values))
            return [value(run) for value in values]

        return evaluate


def _value(text: Text, read: Callable[[bytes], T]) -> Callable[[Run], T]:
    if isinstance(text, bytes):
        constant = read(text)
        return lambda run: constant

    def evaluate(run: Run) -> T:
        expanded = text(run)
        run.spend(STEP + _CHECKING * len(expanded))
        return read(expanded)

    return evaluate
