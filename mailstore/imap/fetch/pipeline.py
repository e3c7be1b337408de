"""Answering many commands that each fetch one message, such as mbsync sends, with a few reads.

The commands that wait in the read buffer were all sent before any is answered, so one look at the
store is as good for each of them as a look of its own. They are still answered in order, and each
is taken from the buffer only when its turn comes: after a failure, the rest run as usual.
"""

import re
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from pyroaring import BitMap

from mailstore.imap.syntax.command import MAX_NUMBER, Command
from mailstore.imap.syntax.status import Ok
from mailstore.imap.syntax.wire import Wire

_FETCH_ONE = re.compile(rb"([\w.-]{1,255}) (?i:UID FETCH) ([1-9]\d{0,9}) (.*)\r\n")


class _Waiting(NamedTuple):
    uid: int
    tag: bytes
    size: int


class Pipeline:
    """`command` takes the tag of each in turn, so the last is ended as any command is."""

    def __init__(self, wire: Wire, command: Command) -> None:
        self._wire, self._command = wire, command
        self._waiting: deque[_Waiting] = deque()
        self._uid = 0

    def join(self, uid: int, items: bytes) -> BitMap:
        """Gives the UIDs of the commands that follow with the same `items` and rising UIDs."""
        self._uid = uid
        self._waiting.extend(_alike(self._wire.connection.unread, uid, items))
        return BitMap(waiting.uid for waiting in self._waiting)

    async def done_with(self, uid: int) -> None:
        """Ends the commands for this UID and those below it."""
        while self._waiting and self._uid <= uid:
            self._wire.tagged(self._command.tag, Ok())
            self._uid, self._command.tag, size = self._waiting.popleft()
            await self._wire.connection.readline(size)  # which never has to wait


def _alike(unread: bytes, uid: int, items: bytes) -> Iterator[_Waiting]:
    at = 0
    while (line := _FETCH_ONE.match(unread, at)) and line[3] == items:
        if not uid < (uid := int(line[2])) <= MAX_NUMBER:
            return
        yield _Waiting(uid, line[1], line.end() - at)
        at = line.end()
