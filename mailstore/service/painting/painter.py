"""The parent's side of `child`."""

import asyncio
from asyncio.subprocess import Process
from weakref import WeakValueDictionary

from mailstore import children
from mailstore.errors import InvalidRequest, Unavailable
from mailstore.service.spool import Spool

AT_ONCE = 2
SECONDS = 30  # on the clock, for a child; it limits its own time on a processor
PATIENCE = 60  # seconds, for a turn and the child together


class Painter:
    """Each picture has a child of its own, so no file can reach another. Accounts take turns."""

    def __init__(self) -> None:
        self._places = asyncio.Semaphore(AT_ONCE)
        self._turns = WeakValueDictionary[str, asyncio.Lock]()

    async def draw(self, account: str, file: Spool, page: int, side: int) -> bytes:
        """Gives the child's answer."""
        turn = self._turns.setdefault(account, asyncio.Lock())
        try:
            async with asyncio.timeout(PATIENCE), turn, self._places:
                child = await children.start(f"{__package__}.child", page, side)
                try:
                    return await _answer(child, file)
                finally:
                    await children.end(child)
        except OSError as error:  # which a timeout is too
            raise Unavailable("The server is too busy to make a preview.", 10) from error


async def _answer(child: Process, file: Spool) -> bytes:
    assert child.stdin
    assert child.stdout
    try:
        async with asyncio.timeout(SECONDS):
            async for piece in file.pieces():
                if child.stdin.is_closing():
                    break
                child.stdin.write(piece)
                await child.stdin.drain()
            child.stdin.close()
            answer = await child.stdout.read()
            if await child.wait() == 0:
                return answer
    except (TimeoutError, ConnectionError):
        pass
    raise InvalidRequest("This file cannot be shown. It may be damaged, locked or too large.")
