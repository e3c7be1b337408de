"""Taking over the UIDs of a folder on another server, so that its apps keep what they have.

A folder takes its source's UIDVALIDITY only while it is empty, and only once. From then on two
servers give UIDs under one UIDVALIDITY, and none may name two messages (RFC 9051 section 2.3.1.1).
So each import begins by sorting the UIDs that the source has given since the last one:

- Those that the folder has not given are *reserved*: its next UID moves past them, and only
  `place` gives them. Mail may therefore come in any order, and beside deliveries.
- Those that both have given are *disputed*, and will name nothing. The message here gets a new
  UID, and so does the source's. An app of either server sees one expunge and two arrivals.

Both sets are stored, so an import that is killed loses neither. One that ends lets go of the rest.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from enum import Enum, auto

from msgspec.structs import replace
from pyroaring import BitMap

from mailstore.mail.commit.plan import Plan
from mailstore.mail.model.origins import KeptUids
from mailstore.mail.model.uids import MAX_UID, PLACES, uid_validity_of
from mailstore.mail.model.values import Collection, MessageRecord
from mailstore.mail.storage import uid_indexes
from mailstore.mail.storage.origins import holders_of, kept_key, kept_of
from mailstore.mail.storage.rows import pack
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.mail.writes import collections, filing
from mailstore.schema.tables.origins import ORIGINS

_HIGHEST = MAX_UID - 2**24  # of a source's UIDs and UIDVALIDITY, which later ones must exceed
_HIGHEST_MODSEQ = 2**62
_MODSEQ_MARGIN = 2**32  # more changes than any folder sees
_NONE = BitMap().serialize()


class Refusal(Enum):
    HAS_MAIL = auto()
    WAS_USED = auto()
    TOO_HIGH = auto()


async def reserve(
    plan: Plan, number: int, uid_validity: int, source_next: int, highest_modseq: int
) -> Refusal | None:
    """A bulk operation."""
    folder = await plan.collection(number)
    is_same = uid_validity_of(folder, plan.head) == uid_validity
    kept = await _load(plan, number, uid_validity) if is_same else None
    if max(uid_validity, source_next) > _HIGHEST or highest_modseq > _HIGHEST_MODSEQ:
        refusal: Refusal | None = Refusal.TOO_HIGH
    else:
        refusal = None if kept else await _refusal(plan, folder, uid_validity, is_same)
    if refusal:
        if is_same:  # as when both were made in one second
            await collections.renew_uid_validity(plan, number)
        return refusal

    _outrun(plan, highest_modseq)
    if kept is None:
        kept = KeptUids(number, uid_validity, 1, _NONE, _NONE)
        folder = replace(folder, uid_validity=uid_validity, uid_next=1, highest_modseq=plan.modseq)
        last = max(plan.head.last_uid_validity, uid_validity)
        plan.head = replace(plan.head, last_uid_validity=last)
    reserved, disputed = BitMap.deserialize(kept.reserved), BitMap.deserialize(kept.disputed)
    reserved.add_range(folder.uid_next, source_next)
    disputed.add_range(kept.source_next, min(folder.uid_next, source_next))
    plan.set_collection(number, replace(folder, uid_next=max(folder.uid_next, source_next)))
    source_next = max(kept.source_next, source_next)
    _save(plan, KeptUids(number, uid_validity, source_next, _packed(reserved), _packed(disputed)))
    return None


async def _refusal(
    plan: Plan, folder: Collection, uid_validity: int, is_same: bool
) -> Refusal | None:
    if folder.counts.total or folder.counts.flagged_deleted:
        return Refusal.HAS_MAIL
    holders = await holders_of(plan, uid_validity)
    standing = {n for n, each in (await plan.collections(holders)).items() if not each.deleted}
    # To an app, a folder that was deleted and is made again is the same one.
    was_held = any(holder == folder.number or holder not in standing for holder in holders)
    return Refusal.WAS_USED if was_held or (is_same and folder.uid_next > 1) else None


def _outrun(plan: Plan, modseq: int) -> None:
    """An app asks for the changes since a modseq of the source's, which all of ours must exceed.

    Modseqs follow from the numbers of commits, so those leap. They leap far, because a Maildir
    does not tell its modseq, and to a round number, so that an account leaps only once.
    """
    plan.seq = max(plan.seq, (modseq // _MODSEQ_MARGIN + 2) * _MODSEQ_MARGIN // PLACES)


async def disputed_uids(snapshot: Snapshot, number: int) -> BitMap:
    kept = await _current(snapshot, number)
    return BitMap.deserialize(kept.disputed) if kept else BitMap()


async def vacate(number: int, agreed: Mapping[int, int], uids: Sequence[int], plan: Plan) -> int:
    """Gives new UIDs to the messages that hold disputed ones, and says how many. A bulk operation.

    `agreed` has the source's UIDs of some messages, which stay if they have the same one here.
    """
    kept = await _current(plan, number)
    if kept is None:
        return 0
    entries = await uid_indexes.load_entries(plan, number, BitMap(uids))
    records = await plan.records(e.number for e in entries if agreed.get(e.number) != e.uid)
    for record in records.values():
        await renumber(plan, record)
    _save(plan, replace(kept, disputed=_packed(BitMap.deserialize(kept.disputed) - BitMap(uids))))
    return len(records)


async def renumber(plan: Plan, record: MessageRecord) -> None:
    uid = await filing.next_uid(plan, record.state.folder)
    state = replace(record.state, uid=uid, modseq=plan.modseq)
    plan.set_record(record.number, replace(record, state=state))


async def take(plan: Plan, number: int, uid_validity: int, uids: BitMap) -> BitMap:
    """Those of the source's UIDs that are reserved, each for one use of `place` in this commit."""
    kept = await _current(plan, number)
    if kept is None or kept.uid_validity != uid_validity:
        return BitMap()
    reserved = BitMap.deserialize(kept.reserved)
    _save(plan, replace(kept, reserved=_packed(reserved - uids)))
    return reserved & uids


@contextmanager
def place(plan: Plan, folder: Collection, uid: int) -> Iterator[None]:
    """The one message that is filed in `folder` meanwhile gets `uid`."""
    plan.set_collection(folder.number, replace(folder, uid_next=uid))
    yield
    plan.set_collection(folder.number, folder)


async def release(plan: Plan, number: int) -> None:
    """Apps look for new mail only above the UIDs that they know, so no gap may fill later."""
    if kept := await _current(plan, number):
        _save(plan, replace(kept, reserved=_NONE))


async def _current(snapshot: Snapshot, number: int) -> KeptUids | None:
    folder = (await snapshot.collections([number])).get(number)
    if folder is None or folder.deleted:
        return None
    return await _load(snapshot, number, uid_validity_of(folder, snapshot.head))


async def _load(snapshot: Snapshot, number: int, uid_validity: int) -> KeptUids | None:
    row = await snapshot.row(ORIGINS, kept_key(number, uid_validity))
    return kept_of(row[-1]) if row else None


def _save(plan: Plan, kept: KeptUids) -> None:
    plan.put(ORIGINS, (*kept_key(kept.folder, kept.uid_validity), pack(kept)))


def _packed(uids: BitMap) -> bytes:
    uids.run_optimize()
    return uids.serialize()
