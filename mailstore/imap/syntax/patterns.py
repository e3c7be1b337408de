"""LIST's patterns, in which `*` matches anything, and `%` anything but the separator.

Backtracking would take exponential time on some. So all the patterns make one automaton, whose
states are the bits of an integer: bit n is set while the first n symbols can have been matched. A
name then costs a few operations for each character, whatever the patterns are.

Case does not count, since it does not in folders' names either.
"""

import re
from collections import defaultdict
from collections.abc import Iterable

from mailstore.imap.syntax.names import SEPARATOR
from mailstore.mail.model.folders import folded

_WILDCARDS = re.compile(r"[*%]{2,}")


class Patterns:
    def __init__(self, patterns: Iterable[str]) -> None:
        self._letters: dict[str, int] = defaultdict(int)
        self._start = self._ends = self._stars = self._wildcards = 0
        bit = 1
        for pattern in patterns:
            self._start |= bit
            for symbol in _WILDCARDS.sub(lambda run: max(run[0]), folded(pattern)):
                if symbol in "*%":
                    self._wildcards |= bit
                    self._stars |= bit if symbol == "*" else 0
                else:
                    self._letters[symbol] |= bit
                bit <<= 1
            self._ends |= bit
            bit <<= 1
        self._after: dict[str, int] = {}  # by name, so that no parent is read twice

    def match(self, name: str) -> bool:
        return bool(self._states_after(name) & self._ends)

    def _states_after(self, name: str) -> int:
        if name not in self._after:
            parent, separator, own = name.rpartition(SEPARATOR)
            states = self._states_after(parent) if separator else self._skipping(self._start)
            for character in folded(separator + own):
                staying = self._stars if character == SEPARATOR else self._wildcards
                advancing = states & self._letters.get(character, 0)
                states = self._skipping(states & staying | advancing << 1)
            self._after[name] = states
        return self._after[name]

    def _skipping(self, states: int) -> int:
        """A wildcard may match nothing. No two are neighbours, so one step is enough."""
        return states | (states & self._wildcards) << 1
