"""IDLE (RFC 9051 section 6.3.13). While nothing happens in the account, it reads no mail."""

import asyncio
from contextlib import aclosing, suppress

from mailstore.accounts.model import Scope
from mailstore.errors import MailstoreError, TryLater
from mailstore.imap.state import updates
from mailstore.imap.state.session import Session, State, revoked, unshared
from mailstore.imap.syntax import limits
from mailstore.imap.syntax.command import Command
from mailstore.imap.syntax.framing import read_reply
from mailstore.imap.syntax.status import Bad, Bye
from mailstore.service import sessions, sync

_RETRY_SECONDS = 5


async def idle(session: Session, command: Command) -> None:
    command.end()
    session.access.require(Scope.READ)
    await session.wire.ask_for_more(b"Idling.")
    speaking, reply = asyncio.Lock(), b""
    try:
        async with asyncio.TaskGroup() as tasks:
            pushing = tasks.create_task(_push(session, speaking))
            guarding = tasks.create_task(_end_when_unshared(session))
            with suppress(Bad):
                reply = await read_reply(session.wire)
            async with speaking:  # updates that are half told would leave the client out of step
                pushing.cancel()
                guarding.cancel()
    except ExceptionGroup as failed:
        raise failed.exceptions[0] from None
    if reply.upper() != b"DONE":
        raise Bad("Expected DONE.")


async def _end_when_unshared(session: Session) -> None:
    if session.state is State.SELECTED and session.selected.access.share:
        await sessions.until_revoked(session.selected.access)
        session.wire.interrupt(unshared())


async def _push(session: Session, speaking: asyncio.Lock) -> None:
    """Only DONE can end the command, so whatever ends this ends the connection."""
    while session.state is State.SELECTED:
        try:
            await _follow(session, speaking)
        except TryLater:
            await asyncio.sleep(_RETRY_SECONDS)
        except MailstoreError as error:
            raise Bye(str(error)) from None
        else:
            raise unshared() if session.selected.access.share else revoked()


async def _follow(session: Session, speaking: asyncio.Lock) -> None:
    """Returns when the credential or the share has ended. That is checked before each telling."""
    states = sync.watch(session.selected.access, at_least_every=limits.SIGNED_IN.silent_seconds)
    async with aclosing(states):
        async for _ in states:
            async with speaking:
                await session.renew_access()
                await updates.send(session)
                await session.wire.flush()
