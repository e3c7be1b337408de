"""EXPUNGE, UID EXPUNGE and CLOSE (RFC 9051 sections 6.4.1, 6.4.3 and 6.4.9)."""

from contextlib import suppress

from mailstore.accounts.model import Scope
from mailstore.errors import NotFound, TryLater
from mailstore.imap.state import updates
from mailstore.imap.state.session import Session
from mailstore.imap.syntax.command import Command
from mailstore.imap.syntax.status import Ok
from mailstore.service.by_uid import folder_writes


async def expunge(session: Session, command: Command) -> Ok:
    wanted = command.space().sequence_set() if command.by_uid else None
    command.end()
    selected = session.selected
    selected.require_writable()
    among = selected.resolve(wanted, by_uid=True) if wanted else None
    await folder_writes.expunge(selected.access, selected.number, among)
    return await tell_expunges(session)


async def close(session: Session, command: Command) -> None:
    """Where nothing may be expunged, that is no error."""
    command.end()
    selected = session.selected
    if not selected.read_only and selected.access.may(Scope.DESTROY):
        with suppress(NotFound):
            await folder_writes.expunge(selected.access, selected.number)
    session.select(None)


async def tell_expunges(session: Session) -> Ok:
    """They carry no modseq, so the OK does (RFC 7162 section 3.2.7)."""
    with suppress(TryLater):  # they have happened, and are told after a later command
        await updates.send(session)
    code = f"HIGHESTMODSEQ {session.selected.told_modseq}" if session.condstore else ""
    return Ok(code=code)
