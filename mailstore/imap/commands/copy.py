"""COPY and MOVE (RFC 9051 sections 6.4.7 and 6.4.8)."""

from pyroaring import BitMap

from mailstore.imap.commands.expunge import tell_expunges
from mailstore.imap.state.lookup import Found, find_folder
from mailstore.imap.state.session import Session
from mailstore.imap.syntax.command import Command
from mailstore.imap.syntax.sequences import format_set
from mailstore.imap.syntax.status import No, Ok
from mailstore.mail.model.folders import Placed
from mailstore.service.by_uid import between_accounts, folder_reads, folder_writes


async def copy(session: Session, command: Command) -> Ok:
    uids, target = await _read_arguments(session, command)
    access, folder = session.selected.access, session.selected.number
    # A sequence number names a message, and COPY is all or nothing (RFC 2180 section 4.4.1).
    if not command.by_uid:
        held = await folder_reads.entries(access, folder, uids)
        if len(held) < len(uids):
            raise No("Some of those messages have been expunged.", "EXPUNGEISSUED")
    if target.access.account.id == access.account.id:
        return _outcome(await folder_writes.copy(access, folder, uids, target.folder.number))
    return _outcome(
        await between_accounts.copy(access, folder, uids, target.access, target.folder.number)
    )


async def move(session: Session, command: Command) -> Ok:
    uids, target = await _read_arguments(session, command)
    session.selected.require_writable()
    access, folder = session.selected.access, session.selected.number
    if target.access.account.id == access.account.id:
        placed = await folder_writes.move(access, folder, uids, target.folder.number)
    else:
        placed = await between_accounts.move(
            access, folder, uids, target.access, target.folder.number
        )
    if placed.uids:
        session.wire.untagged(_outcome(placed))
    return await tell_expunges(session)


async def _read_arguments(session: Session, command: Command) -> tuple[BitMap, Found]:
    wanted, name = command.space().sequence_set(), command.space().astring()
    command.end()
    uids = session.selected.resolve(wanted, by_uid=command.by_uid)
    return uids, await find_folder(session, name, if_missing="TRYCREATE")


def _outcome(placed: Placed) -> Ok:
    if not placed.uids:
        return Ok("None of those messages is there.")
    sets = f"{format_set(placed.sources)} {format_set(placed.uids)}"
    return Ok(code=f"COPYUID {placed.uid_validity} {sets}")
