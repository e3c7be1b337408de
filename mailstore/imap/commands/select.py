"""SELECT, EXAMINE and UNSELECT (RFC 9051 sections 6.3.2 and 6.4.2, RFC 7162 section 3.2.5)."""

from typing import NamedTuple

from pyroaring import BitMap

from mailstore.accounts.model import Scope
from mailstore.imap.commands.listing import describe
from mailstore.imap.state import flags, updates
from mailstore.imap.state.lookup import Found, find_folder
from mailstore.imap.state.selected import Selected
from mailstore.imap.state.session import Session, State
from mailstore.imap.syntax.command import Command
from mailstore.imap.syntax.sequences import SAVED, SequenceSet, format_set
from mailstore.imap.syntax.status import Bad, Ok
from mailstore.mail.model.folders import OpenFolder
from mailstore.service.by_uid import folder_reads


class _Resync(NamedTuple):
    """What a client remembers of the folder from an earlier connection."""

    uid_validity: int
    modseq: int
    uids: SequenceSet | None


async def select(session: Session, command: Command) -> Ok:
    name, parameters = command.space().astring(), {}
    if command.takes(b" "):
        parameters = dict(command.list_of(lambda: _read_parameter(command)))
    command.end()
    resync = parameters.get("QRESYNC")
    if resync and not session.qresync:
        raise Bad("Enable QRESYNC first.")
    close_selected(session)
    if parameters:
        session.enable_condstore()

    found = await find_folder(session, name)
    opened = await folder_reads.open_folder(found.access, found.folder.number)
    read_only = command.name == "EXAMINE" or not found.access.may(Scope.MODIFY)
    session.select(await _view_of(session, found, opened, read_only))
    try:
        _send_summary(session, opened)
        if session.rev2:
            session.wire.untagged(describe(session, found))
        if resync and resync.uid_validity == opened.uid_validity:
            await _send_changes(session, opened, resync)
    except BaseException:
        session.select(None)
        raise
    return Ok("Selected.", "READ-ONLY" if read_only else "READ-WRITE")


async def unselect(session: Session, command: Command) -> None:
    command.end()
    session.select(None)


def close_selected(session: Session) -> None:
    if session.state is State.SELECTED:
        session.select(None)
        session.wire.untagged(Ok("The folder that was selected is closed.", "CLOSED"))


def _read_parameter(command: Command) -> tuple[str, _Resync | None]:
    name = command.word()
    if name == "CONDSTORE":
        return name, None
    if name != "QRESYNC":
        raise Bad(f"There is no parameter {name}.")
    uid_validity, modseq = command.space().expect(b"(").number(1), command.space().number64()
    uids = (
        command.space().sequence_set() if command.sees(b" ") and not command.sees(b" (") else None
    )
    if uids is SAVED:
        raise Bad("No search has been saved for this folder.")
    if command.takes(b" "):  # samples, which could only shorten an answer
        command.expect(b"(").sequence_set()
        command.space().sequence_set()
        command.expect(b")")
    command.expect(b")")
    return name, _Resync(uid_validity, modseq, uids)


async def _view_of(session: Session, found: Found, opened: OpenFolder, read_only: bool) -> Selected:
    number, uids = opened.folder.number, BitMap(opened.uids)
    return Selected(
        access=found.access,
        number=number,
        uid_validity=opened.uid_validity,
        read_only=read_only,
        uids=uids,
        last_uid=uids.max() if uids else 0,
        keywords=found.tree.keywords,
        modseq=opened.modseq,
        seq=opened.seq,
        told_modseq=opened.modseq,
        recent=await updates.recent_among(session, found.access, number, uids, claim=not read_only),
    )


def _send_summary(session: Session, opened: OpenFolder) -> None:
    selected, send = session.selected, session.wire.untagged
    flags.announce(session)
    send(b"%d EXISTS" % len(selected.uids))
    if not session.rev2:
        send(b"%d RECENT" % len(selected.recent))
        if opened.first_unseen is not None and opened.first_unseen in selected.uids:
            send(Ok("First unseen.", f"UNSEEN {selected.sequence_number(opened.first_unseen)}"))
    send(Ok("UIDs are valid.", f"UIDVALIDITY {opened.uid_validity}"))
    send(Ok("Next UID.", f"UIDNEXT {max(opened.folder.uid_next, selected.last_uid + 1)}"))
    send(Ok("Highest.", f"HIGHESTMODSEQ {opened.modseq}"))


async def _send_changes(session: Session, opened: OpenFolder, resync: _Resync) -> None:
    selected = session.selected
    changes = await folder_reads.changes_since(selected.access, selected.number, resync.modseq)
    vanished, held = changes.vanished - selected.uids, selected.uids
    if resync.uids:
        remembered = resync.uids.up_to(opened.folder.uid_next - 1)
        vanished, held = vanished & remembered, held & remembered
    if vanished:
        session.wire.untagged(f"VANISHED (EARLIER) {format_set(vanished)}".encode())
    await flags.send(session, changes.changed.among(held))
