"""Which messages of a backup an account has, wherever they are now and however they are marked.

A message is most often still the same record. But an app may have moved it by a copy, and it may
have been undeleted, imported or restored since, so the rest are compared by their bytes. Each live
message stands for one of the backup's, so two copies that were both destroyed both come back.
"""

import asyncio
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from hashlib import blake2b

from pyroaring import BitMap

from mailstore.admin.backups.contents import Shelf
from mailstore.admin.backups.files import Damaged
from mailstore.mail.model.chunks import decompress
from mailstore.mail.model.summaries import summary_of
from mailstore.mail.model.values import ALL, DELETED, HIDDEN, BodyRef, MessageRecord
from mailstore.mail.reads.reading import read
from mailstore.mail.storage import bitmaps, bodies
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
    return lacked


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
