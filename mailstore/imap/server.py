"""One connection, from its greeting to its end. Its commands run one at a time, in order."""

import asyncio
import logging
import time
from contextlib import suppress

from mailstore.connections import Connection
from mailstore.errors import MailstoreError, TryLater
from mailstore.imap import failures
from mailstore.imap.capabilities import capabilities
from mailstore.imap.state import updates
from mailstore.imap.state.session import Session, State, revoked
from mailstore.imap.syntax import limits
from mailstore.imap.syntax.command import Command
from mailstore.imap.syntax.framing import Refused, read_command
from mailstore.imap.syntax.status import Bad, Bye, No, Ok, Status
from mailstore.imap.syntax.wire import Wire
from mailstore.imap.table import COMMANDS, Entry, Then
from mailstore.metrics import IMAP_COMMAND_SECONDS
from mailstore.service import sessions
from mailstore.service.core import Service
from mailstore.service.spool import Spool

log = logging.getLogger(__name__)


async def serve(service: Service, connection: Connection) -> None:
    session = Session(service, wire := Wire(connection))
    guards = [
        asyncio.create_task(g) for g in (_end_when_stopping(wire), _end_when_revoked(session))
    ]
    try:
        with suppress(EOFError, OSError):  # the client has gone, or has stopped reading
            bye = await _converse(session)
            if bye and not wire.is_within_response:
                wire.untagged(bye)
            await wire.flush()
    finally:
        for guard in guards:
            guard.cancel()


async def _converse(session: Session) -> Bye | None:
    session.wire.untagged(Ok("mailstore is ready.", capabilities(session)))
    patience = limits.COMMANDS_BEFORE_SIGN_IN
    try:
        while session.state is not State.LOGOUT:
            await session.wire.flush()
            if step := session.after_answer:
                session.after_answer = None
                await step()
            if session.state is State.NOT_AUTHENTICATED and (patience := patience - 1) < 0:
                return Bye("Too many commands came before signing in.", "LIMIT")
            await _answer_next(session)
    except Bye as bye:
        return bye
    except (EOFError, OSError):
        raise
    except Exception:
        log.exception("An IMAP command failed")
        return Bye("The server has failed.", "SERVERBUG")
    return None


async def _answer_next(session: Session) -> None:
    with Spool() as messages:
        try:
            command = await read_command(session.wire, messages)
        except Refused as refused:
            session.wire.tagged(refused.tag, refused.status)
            return
        entry = COMMANDS.get(command.name)
        if entry is None:
            session.wire.tagged(command.tag, Bad("There is no such command."))
            return
        began = time.perf_counter()
        status = await _run(session, entry, command)
    outcome = type(status).__name__.lower()
    IMAP_COMMAND_SECONDS.labels(command.name, outcome).observe(time.perf_counter() - began)
    if isinstance(status, Bye):
        raise status
    try:
        if not isinstance(status, Bad):
            await _send_updates(session, entry.then)
    finally:  # even if the folder has gone, this command's outcome stands
        session.wire.tagged(command.tag, status)


async def _run(session: Session, entry: Entry, command: Command) -> Status:
    status: Status
    try:
        if session.state not in entry.states:
            raise Bad(_why_not_now(session.state, entry.states))
        await session.renew_access()
        with session.wire.reassuring(entry.silent_seconds):
            return await entry.run(session, command) or Ok()
    except (No, Bad, Bye) as raised:
        status = raised
    except MailstoreError as error:
        status = failures.status_of(error)
    return Bye(status.text) if session.wire.is_within_response else status


async def _send_updates(session: Session, then: Then) -> None:
    if session.state is State.SELECTED and then is not Then.NOTHING:
        try:
            await updates.send(session, expunges=then is Then.UPDATES)
        except TryLater:
            pass  # they follow a later command
        except MailstoreError as error:
            raise Bye(str(error)) from None


def _why_not_now(state: State, allowed: State) -> str:
    if state is State.NOT_AUTHENTICATED:
        return "Sign in first."
    return "Select a folder first." if State.SELECTED in allowed else "You have signed in already."


async def _end_when_stopping(wire: Wire) -> None:
    await wire.connection.draining.wait()
    wire.interrupt(Bye("The server is stopping. Connect again.", "UNAVAILABLE"))


async def _end_when_revoked(session: Session) -> None:
    await session.signed_in.wait()
    await sessions.until_revoked(session.access)
    session.wire.interrupt(revoked())
