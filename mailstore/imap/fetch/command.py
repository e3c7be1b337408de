"""FETCH and UID FETCH. Messages are read a few at a time, as fast as the client takes them."""

from collections.abc import AsyncIterator, Sequence
from contextlib import aclosing, suppress

from pyroaring import BitMap

from mailstore.accounts.model import Scope
from mailstore.errors import NotFound
from mailstore.imap.fetch import index_lines
from mailstore.imap.fetch.extracts import extract_of
from mailstore.imap.fetch.pipeline import Pipeline
from mailstore.imap.fetch.request import Request, read_request
from mailstore.imap.fetch.responses import Response
from mailstore.imap.state import flags
from mailstore.imap.state.session import Session
from mailstore.imap.syntax.command import MAX_NUMBER, Command
from mailstore.imap.syntax.sequences import SAVED, SequenceSet, format_set
from mailstore.imap.syntax.status import Bad, Ok
from mailstore.mail.model.folders import FlagChange
from mailstore.mail.model.uids import Flags, UidEntry, UidIndex
from mailstore.service import sections
from mailstore.service.by_uid import folder_reads, folder_writes
from mailstore.service.sections import Loaded

_ENTRIES_AT_ONCE = 16_384
_RECORDS_AT_ONCE = 200
_SEEN = FlagChange("add", Flags(seen=True))

_Group = Sequence[tuple[UidEntry, Loaded]]


async def fetch(session: Session, command: Command) -> Ok | None:
    wanted, written = command.space().sequence_set(), command.space().rest
    request = read_request(command)
    if request.vanished and not session.qresync:
        raise Bad("Enable QRESYNC first.")
    uids = session.selected.resolve(wanted, by_uid=command.by_uid)
    if request.partial:
        uids = BitMap(uids.to_array()[request.partial.window])
    if "MODSEQ" in request.attributes:
        session.enable_condstore()
    if request.vanished:
        await _send_vanished(session, request, wanted)

    pipeline = Pipeline(session.wire, command)
    if command.by_uid and len(uids) == 1 and _can_share_reads(request):
        uids |= pipeline.join(uids.min(), written) & session.selected.uids
    unanswered = 0
    for start in range(0, len(uids), _ENTRIES_AT_ONCE):
        unanswered += await _answer(
            session, request, uids[start : start + _ENTRIES_AT_ONCE], pipeline
        )
    await pipeline.done_with(MAX_NUMBER)
    if unanswered and not command.by_uid:  # or else it is told of the expunges at once
        return Ok("Some have been expunged.", "EXPUNGEISSUED")
    return None


def _can_share_reads(request: Request) -> bool:
    is_plain = not (request.sets_seen or request.vanished or request.partial)
    return is_plain and not request.needs_only_the_index


async def _send_vanished(session: Session, request: Request, wanted: SequenceSet) -> None:
    """Here `*` is the last UID that was ever given (RFC 7162 section 3.2.6)."""
    selected = session.selected
    changes = await folder_reads.changes_since(
        selected.access, selected.number, request.changed_since or 0
    )
    asked = selected.saved if wanted is SAVED else wanted.up_to(changes.folder.uid_next - 1)
    if vanished := (changes.vanished & asked) - selected.uids:
        session.wire.untagged(f"VANISHED (EARLIER) {format_set(vanished)}".encode())


async def _answer(session: Session, request: Request, uids: BitMap, pipeline: Pipeline) -> int:
    """Gives how many of the messages are gone. They get no response (RFC 2180 section 4.1)."""
    selected = session.selected
    entries = await folder_reads.entries(selected.access, selected.number, uids)
    gone = len(uids) - len(entries)
    if request.changed_since is not None:
        entries = entries.where(entries.modseqs > request.changed_since)
    await flags.learn_keywords(session, entries)

    if request.needs_only_the_index:
        for block in index_lines.blocks(selected, entries, request.attributes):
            await session.wire.send_whole(block)
        if _tells_flags(session, request.attributes):
            selected.note_told(entries)
    else:
        gone += len(entries)
        async for group in _groups(session, request, entries):
            await session.renew_access()  # a slow client could make this last for hours
            gone -= await _send_group(session, request, group, pipeline)
    return gone


async def _groups(session: Session, request: Request, entries: UidIndex) -> AsyncIterator[_Group]:
    access = session.selected.access
    for start in range(0, len(entries), _RECORDS_AT_ONCE):
        some = entries.where(slice(start, start + _RECORDS_AT_ONCE))
        by_number = {entry.number: entry for entry in some}
        records = list((await folder_reads.records(access, by_number)).values())
        async for group in sections.load(
            access, records, outlines=request.needs_outlines, raws=request.needs_bodies
        ):
            yield [(by_number[loaded.record.number], loaded) for loaded in group]


async def _send_group(session: Session, request: Request, group: _Group, pipeline: Pipeline) -> int:
    """Gives how many were answered."""
    selected, now_seen = session.selected, await _mark_seen(session, request, group)
    of_a_change = ("UID", "FLAGS", "MODSEQ") if session.condstore else ("FLAGS",)
    with_the_change, answered = tuple(dict.fromkeys(request.attributes + of_a_change)), 0
    for entry, loaded in group:
        await pipeline.done_with(entry.uid - 1)
        latest = now_seen.get(entry.uid, entry)
        response = Response(session, request, latest, loaded)
        attributes = request.attributes if latest is entry else with_the_change
        with suppress(NotFound):
            async with aclosing(response.pieces(attributes)) as pieces:
                await session.wire.stream(pieces)
            answered += 1
            if latest.modseq > selected.modseq and _tells_flags(session, attributes):
                selected.known[latest.uid] = latest.modseq
        await pipeline.done_with(entry.uid)
    return answered


def _tells_flags(session: Session, attributes: Sequence[str]) -> bool:
    """Whether a response with these says all that an update of the flags would."""
    return "FLAGS" in attributes and ("MODSEQ" in attributes or not session.condstore)


async def _mark_seen(session: Session, request: Request, group: _Group) -> dict[int, UidEntry]:
    selected, access = session.selected, session.selected.access
    if not request.sets_seen or selected.read_only or not access.may(Scope.MODIFY):
        return {}
    for section in request.sections:
        if section.is_decoded:  # a message that cannot be sent has not been seen
            for _, loaded in group:
                extract_of(section, loaded.outline.root, rev2=session.rev2)
    unseen = BitMap(entry.uid for entry, _ in group if not entry.flags.seen)
    if not unseen:
        return {}
    stored = await folder_writes.store_flags(access, selected.number, unseen, _SEEN)
    await flags.learn_keywords(session, stored.entries)
    return {entry.uid: entry for entry in stored.entries}
