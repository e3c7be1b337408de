"""LIST's patterns, in which `*` matches anything, and `%` anything but the separator.

Backtracking would take exponential time on some. So all the patterns make one automaton, whose
states are the bits of an integer: bit n is set while the first n symbols can have been matched. A
name then costs a few operations for each character, whatever the patterns are.

Case does not count, since it does not in folders' names either.
"""

import re
from collections import defaultdict
from collections.abc import Sequence

from mailstore.mail.model.folder_names import SEPARATOR
from mailstore.mail.model.folders import folded

_WILDCARDS = re.compile(r"[*%]{2,}")
_LEVELS = re.compile(f"(?={SEPARATOR})")


class Patterns:
    def __init__(self, patterns: Sequence[str]) -> None:
        self.match_everything = "*" in patterns
        self._letters: dict[str, int] = defaultdict(int)
        self._start = self._ends = self._stars = self._wildcards = 0
        bit = 1
        for pattern in patterns:
            self._start |= bit
            for symbol in _WILDCARDS.sub(
                lambda run: "*" if "*" in run[0] else "%", folded(pattern)
            ):
                if symbol in "*%":
                    self._wildcards |= bit
                    self._stars |= bit if symbol == "*" else 0
                else:
                    self._letters[symbol] |= bit
                bit <<= 1
            self._ends |= bit
            bit <<= 1
        self._after: dict[tuple[int, str], int] = {}  # so that no parent's name is read twice

    def match(self, name: str) -> bool:
        return bool(self._states_after(name) & self._ends)

    def may_begin_with(self, text: str) -> bool:
        """Whether a name that begins so could match."""
        return bool(self._states_after(text))

    def _states_after(self, name: str) -> int:
        states = self._skipping(self._start)
        for level in _LEVELS.split(name):
            if (states, level) not in self._after:
                self._after[states, level] = self._read(states, level)
            states = self._after[states, level]
        return states

    def _read(self, states: int, text: str) -> int:
        for character in folded(text):
            staying = self._stars if character == SEPARATOR else self._wildcards
            advancing = states & self._letters.get(character, 0)
            states = self._skipping(states & staying | advancing << 1)
        return states

    def _skipping(self, states: int) -> int:
        """A wildcard may match nothing. No two are neighbours, so one step is enough."""
        return states | (states & self._wildcards) << 1
