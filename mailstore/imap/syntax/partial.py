"""A window on a list of results, such as `1:50` or `-1:-50` (RFC 9394)."""

from typing import NamedTuple

from mailstore.imap.syntax.command import Command


class PartialRange(NamedTuple):
    """The first result is 1 and the last is -1. The ends may come in either order."""

    one: int
    other: int

    @classmethod
    def read(cls, command: Command) -> "PartialRange":
        if command.takes(b"-"):
            return cls(-command.number(1), -command.expect(b":-").number(1))
        return cls(command.number(1), command.expect(b":").number(1))

    @property
    def window(self) -> slice:
        low, high = sorted(self)
        return slice(low - 1, high) if low > 0 else slice(low, high + 1 or None)

    def __str__(self) -> str:
        return ":".join(map(str, sorted(self, key=abs)))
