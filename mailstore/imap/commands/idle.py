"""IDLE (RFC 9051 section 6.3.13). While nothing happens in the account, it reads nothing."""

import asyncio
from contextlib import aclosing, suppress

from mailstore.errors import MailstoreError, TryLater
from mailstore.imap.state import updates
from mailstore.imap.state.session import Session, State
from mailstore.imap.syntax.command import Command
from mailstore.imap.syntax.framing import read_reply
from mailstore.imap.syntax.status import Bad, Bye, Ok
from mailstore.service import sync

_RETRY_SECONDS = 5
_KEEP_ALIVE_SECONDS = 120  # routers forget a connection that says nothing


async def idle(session: Session, command: Command) -> None:
    command.end()
    await session.wire.ask_for_more(b"Idling.")
    speaking = asyncio.Lock()
    pushing = asyncio.create_task(_push(session, speaking))
    try:
        reply = await read_reply(session.wire)
        await speaking.acquire()  # updates that are half told would leave the client out of step
    finally:
        pushing.cancel()
        await asyncio.wait([pushing])
        if not pushing.cancelled():
            pushing.result()
    if reply.upper() != b"DONE":
        raise Bad("Expected DONE.")


async def _push(session: Session, speaking: asyncio.Lock) -> None:
    """Runs until it is cancelled, or else ends the connection."""
    bye = Bye("That password or token no longer holds.", "EXPIRED")
    try:
        while True:
            with suppress(TryLater):
                return await _follow(session, speaking)
            await asyncio.sleep(_RETRY_SECONDS)
    except Bye as raised:
        bye = raised
    except MailstoreError as error:
        bye = Bye(str(error))
    finally:
        if not (task := asyncio.current_task()) or not task.cancelling():
            session.wire.interrupt(bye)


async def _follow(session: Session, speaking: asyncio.Lock) -> None:
    """Returns when the credential has ended."""
    now, told = asyncio.get_running_loop().time, None
    keep_alive_at = now() + _KEEP_ALIVE_SECONDS
    async with aclosing(sync.watch(session.access)) as states:
        async for state in states:
            if state == told and now() < keep_alive_at:
                continue
            async with speaking:
                if state != told and session.state is State.SELECTED:
                    await updates.send(session)
                if now() >= keep_alive_at:
                    session.wire.untagged(Ok("Still here."))
                    keep_alive_at = now() + _KEEP_ALIVE_SECONDS
                await session.wire.flush()
            told = state
