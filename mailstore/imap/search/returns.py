"""What a search is to return (RFC 4731, RFC 5182, RFC 5267, RFC 9394)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mailstore.imap.syntax.command import Command
from mailstore.imap.syntax.partial import PartialRange
from mailstore.imap.syntax.status import Bad

_OPTIONS = {"MIN", "MAX", "ALL", "COUNT", "SAVE", "PARTIAL"}


@dataclass(frozen=True, slots=True)
class Returns:
    options: frozenset[str] = frozenset({"ALL"})
    partial: PartialRange | None = None

    @classmethod
    def read(cls, command: Command) -> "Returns | None":
        """With the space that follows them. None if the command has none."""
        if not command.takes(b"RETURN "):
            return None
        ranges = []

        def option() -> str:
            if (name := command.word()) not in _OPTIONS:
                raise Bad(f"A search cannot return {name}.")
            if name == "PARTIAL":
                ranges.append(PartialRange.read(command.space()))
            return name

        options = frozenset(command.list_of(option, may_be_empty=True))
        command.space()
        if len(ranges) + ("ALL" in options) > 1:
            raise Bad("A search returns ALL, or one PARTIAL.")
        return cls(options, *ranges) if options else cls()

    def covered(self, count: int) -> NDArray[np.bool_]:
        """Which of so many results the answer is about. SAVE keeps those, and MODSEQ is theirs."""
        is_of_all = self.options == {"SAVE"} or bool(self.options & {"ALL", "COUNT"})
        covered = np.full(count, is_of_all)
        covered[:1] |= "MIN" in self.options
        covered[-1:] |= "MAX" in self.options
        if self.partial:
            covered[self.partial.window] = True
        return covered
