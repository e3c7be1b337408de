"""The parent's side of `child`."""

import asyncio
from asyncio.subprocess import Process
from dataclasses import dataclass

from mailstore import children
from mailstore.errors import Unavailable

MAX_CHARACTERS = 500_000  # of one file

_START_SECONDS = 60
_PIECE_BYTES = 256 << 10
_FAILURES = (TimeoutError, EOFError, ConnectionError, ValueError)


@dataclass(frozen=True, kw_only=True)
class Limits:
    memory_bytes: int = 1 << 30
    cpu_seconds: float = 10  # for a file; unlike the clock, this does not depend on the load
    file_seconds: float = 60
    message_seconds: float = 60  # after which no further file of a message is begun


class Reader:
    """Has one child at a time, started when needed. It is for the files of one account only."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self._child: Process | None = None

    @property
    def has_child(self) -> bool:
        return self._child is not None

    async def text_of(self, format: str, content: bytes) -> str:
        """Empty if the file cannot be read. Raises Unavailable if no file can."""
        child = self._child or await self._start()
        try:
            async with asyncio.timeout(self.limits.file_seconds):
                await _ask(child, format, content)
                return await _answer(child)
        except _FAILURES:
            await self.aclose()
            return ""

    async def aclose(self) -> None:
        child, self._child = self._child, None
        if child:
            await children.end(child)

    async def _start(self) -> Process:
        limits = (self.limits.memory_bytes, self.limits.cpu_seconds, MAX_CHARACTERS)
        try:
            self._child = await children.start(f"{__package__}.child", *limits)
            await asyncio.wait_for(_answer(self._child), _START_SECONDS)
        except (OSError, *_FAILURES) as error:
            await self.aclose()
            raise Unavailable(f"The reader of attachments did not start: {error!r}") from None
        return self._child


async def _ask(child: Process, format: str, content: bytes) -> None:
    assert child.stdin
    child.stdin.write(f"{format} {len(content)}\n".encode())
    for start in range(0, len(content), _PIECE_BYTES):
        if child.stdin.is_closing():
            raise EOFError
        child.stdin.write(content[start : start + _PIECE_BYTES])
        await child.stdin.drain()


async def _answer(child: Process) -> str:
    assert child.stdout
    size = int(await child.stdout.readuntil())
    if size > 4 * MAX_CHARACTERS:
        raise ValueError("The answer is too long.")
    return (await child.stdout.readexactly(size)).decode()
