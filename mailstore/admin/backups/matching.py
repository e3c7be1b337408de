"""Which messages of a backup an account has, wherever they are now and however they are marked.

A message is most often still the same record. But an app may have moved it by a copy, and it may
have been undeleted, imported or restored since, so the rest are compared by their bytes. Each live
message stands for one of the backup's, so two copies that were both destroyed both come back.
A draft or a sent message may also have given way to one with other bytes.
"""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from hashlib import blake2b

from pyroaring import BitMap

from mailstore.admin.backups.contents import Shelf
from mailstore.admin.backups.files import Damaged
from mailstore.mail.model.chunks import decompress
from mailstore.mail.model.summaries import summary_of
from mailstore.mail.model.values import ALL, DELETED, DRAFTS, HIDDEN, SENT, BodyRef, MessageRecord
from mailstore.mail.reads.reading import read
from mailstore.mail.storage import bitmaps, bodies, destroyed
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.mail.storage.worker import AccountStore

_RECORDS_AT_ONCE = 500


async def lacking(
    store: AccountStore,
    shelf: Shelf,
    then: Sequence[MessageRecord],
    folders: Mapping[int, int],
    is_wanted: Callable[[MessageRecord], bool],
) -> list[MessageRecord]:
    """Those of the wanted that the account lacks. `folders` leads from the backup's to its own.

    The others are matched too, so that a copy in another folder does not pass for a wanted one.
    """
    gone, new = await _apart(store, then)
    drafts = {summary_of(record.summary).draft_id for record in new} - {None}
    gone = [record for record in gone if summary_of(record.summary).draft_id not in drafts]
    sizes = {r.fixed.size for r in gone if is_wanted(r)} & {r.fixed.size for r in new}
    digests = await asyncio.to_thread(_digests, shelf, [r for r in gone if r.fixed.size in sizes])
    spare: Counter[tuple[bytes | None, int | None]] = Counter()
    async for record, raw in bodies.load_each(store, [r for r in new if r.fixed.size in sizes]):
        spare[await asyncio.to_thread(_digest, raw), record.state.folder] += 1

    moved = []
    for record in sorted(gone, key=lambda record: not is_wanted(record)):
        place = digests.get(record.fixed.body), folders.get(record.state.folder)
        if spare[place]:
            spare[place] -= 1
        elif is_wanted(record):
            moved.append(record)
    anywhere = Counter(digest for digest, _ in spare.elements())
    lacked = []
    for record in moved:
        if anywhere[digest := digests.get(record.fixed.body)]:
            anywhere[digest] -= 1
        else:
            lacked.append(record)
    return _not_replaced(lacked, then, new)


async def kept_twins(
    store: AccountStore, shelf: Shelf, lacked: Sequence[MessageRecord]
) -> dict[int, list[int]]:
    """For each of `lacked`, the kept messages that an undelete would make a double of it.

    That is its own record, or else what became of it: a copy, or what was undeleted or restored.
    """
    sizes = {record.fixed.size for record in lacked}

    async def of_those_sizes(snapshot: Snapshot) -> list[int]:
        return [e.number async for e in destroyed.newest_first(snapshot) if e.size in sizes]

    numbers, _ = await read(store, of_those_sizes)
    own, others = {record.number: record for record in lacked}, []
    twins: dict[int, list[int]] = defaultdict(list)
    for start in range(0, len(numbers), _RECORDS_AT_ONCE):
        some = numbers[start : start + _RECORDS_AT_ONCE]
        found, _ = await read(store, partial(destroyed.kept, numbers=some))
        for number, kept in found.items():
            if number in own and own[number].fixed.body == kept.fixed.body:
                twins[number].append(number)
                if not kept.entry.is_superseded:
                    del own[number]
            elif not kept.entry.is_superseded:
                others.append(kept.record)
    spare: dict[bytes | None, list[int]] = defaultdict(list)
    async for record, raw in bodies.load_each(store, others):
        spare[await asyncio.to_thread(_digest, raw)].append(record.number)
    sizes = {record.fixed.size for record in others}
    left = [record for record in own.values() if record.fixed.size in sizes]
    digests = await asyncio.to_thread(_digests, shelf, left)
    for record in left:
        if alike := spare[digests.get(record.fixed.body)]:
            twins[record.number].append(alike.pop())
    return twins


def _not_replaced(
    lacked: Sequence[MessageRecord], then: Sequence[MessageRecord], new: Sequence[MessageRecord]
) -> list[MessageRecord]:
    """Each message that was written since the backup takes the place of one at most."""
    old = {(record.fixed.received_at, record.fixed.size) for record in then}
    drafts = {summary_of(record.summary).draft_id for record in then} - {None}
    written: dict[bytes, list[MessageRecord]] = defaultdict(list)
    for record in new:
        is_new = (record.fixed.received_at, record.fixed.size) not in old
        if is_new and summary_of(record.summary).draft_id not in drafts:
            written[record.fixed.subject].append(record)
    left = []
    for record in lacked:
        alike = written[record.fixed.subject]
        if heir := next((each for each in alike if _replaces(each, record)), None):
            alike.remove(heir)
        else:
            left.append(record)
    return left


def _replaces(new: MessageRecord, old: MessageRecord) -> bool:
    """Of two with one subject: a draft's later version, or an app's own copy of what it sent."""
    if old.state.folder == DRAFTS:
        return (
            new.state.folder in (DRAFTS, SENT)
            and old.fixed.subject != b""
            and new.fixed.received_at >= old.fixed.received_at
            and new.fixed.recipient.startswith(old.fixed.recipient)
        )
    return (
        old.state.delivery is not None
        and new.state.delivery is not None
        and new.fixed.recipient == old.fixed.recipient
        and summary_of(new.summary).sent_at in (None, summary_of(old.summary).sent_at)
    )


async def _apart(
    store: AccountStore, then: Sequence[MessageRecord]
) -> tuple[list[MessageRecord], list[MessageRecord]]:
    """The records that only the backup has, and those that only the account has."""
    gone, new = {record.number: record for record in then}, []
    numbers, _ = await read(store, _numbers)
    for start in range(0, len(numbers), _RECORDS_AT_ONCE):
        some = numbers[start : start + _RECORDS_AT_ONCE]
        found, _ = await read(store, partial(Snapshot.records, numbers=some))
        for number, record in found.items():
            if number in gone and gone[number].fixed.body == record.fixed.body:
                del gone[number]
            else:
                new.append(record)
    return sorted(gone.values(), key=lambda record: record.number), new


async def _numbers(snapshot: Snapshot) -> BitMap:
    sets = (bitmaps.load_set(snapshot, number) for number in (ALL, DELETED, *HIDDEN))
    return BitMap.union(*await asyncio.gather(*sets))


def _digests(shelf: Shelf, records: Sequence[MessageRecord]) -> dict[BodyRef, bytes]:
    digests = {}
    for body in {record.fixed.body for record in records}:
        with suppress(Damaged):  # it is reported when it cannot be added
            digests[body] = _digest(decompress(shelf.chunks(body)))
    return digests


def _digest(raw: bytes) -> bytes:
    return blake2b(raw, digest_size=16).digest()
