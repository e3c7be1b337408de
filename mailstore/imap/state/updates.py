"""Telling a client what has happened in its selected folder (RFC 9051 section 5.2).

Its own commands and everyone else's are told alike, from the account's change log. Arrivals and
flags can be told at any time. An expunge renumbers messages, so during a command that goes by
sequence numbers it is only noted, and is told after a later one (section 7.5.1).
"""

from pyroaring import BitMap

from mailstore.errors import NotFound
from mailstore.imap.state import flags
from mailstore.imap.state.session import Session
from mailstore.imap.syntax.sequences import format_set
from mailstore.imap.syntax.status import Bye, Ok
from mailstore.mail.model.folders import FolderChanges
from mailstore.mail.model.uids import MAX_UID, UidIndex, bitmap_of
from mailstore.service.access import Access
from mailstore.service.by_uid import folder_reads


async def send(session: Session, *, expunges: bool = True) -> None:
    selected = session.selected
    changes = await _changes(session)
    changed = bitmap_of(changes.changed.uids)
    arrived = changed - selected.uids
    is_out_of_order = arrived and arrived.min() <= selected.last_uid  # and so cannot be numbered
    if is_out_of_order or changes.uid_validity != selected.uid_validity:
        raise Bye("The folder must be selected again.", "UNAVAILABLE")
    # Whatever can fail comes first, so that a failure leaves the client and `selected` alike.
    await flags.learn_keywords(session, changes.changed)
    recent = await recent_among(
        session, selected.access, selected.number, arrived, claim=not selected.read_only
    )

    selected.expunged |= changes.vanished & selected.uids
    was_recent = len(selected.recent)
    if expunges and selected.expunged:
        await _send_expunges(session)
    if arrived:
        selected.uids |= arrived
        selected.recent |= recent
        selected.last_uid = arrived.max()
        session.wire.untagged(b"%d EXISTS" % len(selected.uids))
    if not session.rev2 and (arrived or len(selected.recent) != was_recent):
        session.wire.untagged(b"%d RECENT" % len(selected.recent))
    if changed:
        await flags.send(session, _untold(changes.changed, changed - arrived, selected.known))

    selected.modseq, selected.seq = changes.modseq, changes.seq
    selected.known = {uid: at for uid, at in selected.known.items() if at > changes.modseq}
    if not selected.expunged:
        selected.told_modseq = changes.modseq
    elif session.condstore:
        # A client that resumed from a MODSEQ just sent would miss them (RFC 7162 section 3.2).
        session.wire.untagged(Ok("Expunges wait.", f"HIGHESTMODSEQ {selected.told_modseq}"))


async def recent_among(
    session: Session, access: Access, folder: int, uids: BitMap, *, claim: bool
) -> BitMap:
    """Those that no session has claimed before. IMAP4rev2 knows nothing of this."""
    if session.rev2 or not uids:
        return BitMap()
    if claim:
        first = await folder_reads.claim_recent(access, folder, uids.max() + 1)
    else:
        first = (await folder_reads.first_recent_uids(access)).get(folder, 1)
    recent = uids.copy()
    recent.remove_range(0, min(first, MAX_UID))
    return recent


async def _changes(session: Session) -> FolderChanges:
    selected = session.selected
    try:
        return await folder_reads.changes_since(
            selected.access, selected.number, selected.modseq, selected.seq
        )
    except NotFound:
        raise Bye("The selected folder was deleted.", "NONEXISTENT") from None


async def _send_expunges(session: Session) -> None:
    selected = session.selected
    gone, selected.expunged = selected.expunged, BitMap()
    if session.qresync:
        session.wire.untagged(f"VANISHED {format_set(gone)}".encode())
    else:  # from the last, so that none changes the number of the next
        numbers = map(selected.sequence_number, reversed(gone.to_array()))
        await session.wire.untagged_all(b"%d EXPUNGE" % number for number in numbers)
    selected.uids -= gone
    selected.recent -= gone


def _untold(entries: UidIndex, uids: BitMap, known: dict[int, int]) -> UidIndex:
    pairs = zip(entries.uids.tolist(), entries.modseqs.tolist(), strict=True)
    return entries.among(uids - BitMap(uid for uid, at in pairs if known.get(uid) == at))
