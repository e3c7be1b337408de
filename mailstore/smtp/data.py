"""The message after DATA. It is read in blocks, so its lines may have any length.

Only CRLF, a dot and CRLF end it. If a bare CR or LF did too, then text that another server took
for part of one message could become a second one here.
"""

import asyncio
from collections.abc import AsyncIterator

from mailstore.connections.dialogue import Dialogue, Ended, Ending
from mailstore.errors import Unavailable
from mailstore.mail.model.values import MAX_MESSAGE_BYTES
from mailstore.service.spool import Spool

TOO_LARGE = f"552 5.3.4 A message may have {MAX_MESSAGE_BYTES} bytes"
_PROGRESS_BYTES = 64 << 10  # for which a client has as long as for a command
_END = b"\r\n.\r\n"


async def receive(dialogue: Dialogue, message: Spool) -> str | None:
    """Reads to the lone dot, whatever comes. Gives the reply if the message cannot be taken."""
    refusal, size, now = None, 0, asyncio.get_running_loop().time
    try:
        async with asyncio.timeout(dialogue.patience) as deadline:
            async for block in _blocks(dialogue):
                if (size + len(block)) // _PROGRESS_BYTES > size // _PROGRESS_BYTES:
                    deadline.reschedule(now() + dialogue.patience)
                size += len(block)
                if size > MAX_MESSAGE_BYTES:
                    refusal = TOO_LARGE
                elif refusal is None:
                    try:
                        await message.write(block)
                    except Unavailable:
                        refusal = "452 4.3.1 There is no room for the message; try again later"
    except TimeoutError:
        raise Ended(Ending.SILENT) from None
    return refusal


async def _blocks(dialogue: Dialogue) -> AsyncIterator[bytes]:
    """The message, without the dots that escape others (RFC 5321 section 4.5.2)."""
    is_first = True
    held = b"\r\n"  # so that the first line starts like any other
    ended = False
    while not ended:
        data = held + await dialogue.block()
        if ended := (end := data.find(_END)) >= 0:
            dialogue.put_back(data[end + len(_END) :])  # pipelined commands
            cut = end + 2
        else:
            # Hold back what may be the start of the end, or of an escaped dot.
            cut = data.find(b"\r", 1 - len(_END))
            cut = cut if cut >= 0 else len(data)
        block, held = data[:cut].replace(b"\r\n.", b"\r\n"), data[cut:]
        if block:
            yield block[2:] if is_first else block
            is_first = False
