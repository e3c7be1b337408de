"""What earlier imports have brought to an account."""

import asyncio
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from hashlib import blake2b

from pyroaring import BitMap

from mailstore.engines.port import Row
from mailstore.mail.commit.plan import Plan
from mailstore.mail.model.origins import NO_SOURCE, Given, Link, Origin
from mailstore.mail.model.values import ALL, DELETED, HIDDEN, Collection, Kind, MessageRecord
from mailstore.mail.reads.reading import read
from mailstore.mail.storage import bitmaps, bodies, origins
from mailstore.mail.storage.catalog import all_with_keywords
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.mail.storage.worker import AccountStore
from mailstore.mail.writes.intake import fingerprint_in
from mailstore.mail.writes.origins import set_origins
from mailstore.mail.writes.steps import STEP, in_steps
from mailstore.offloading import offload
from mailstore.schema.tables.mail import FINGERPRINTS
from mailstore.transfer.collections import paths_of
from mailstore.transfer.found import NamePath
from mailstore.transfer.top_up.sightings import digest_of


@dataclass(slots=True)
class History:
    collections: list[Collection]
    live: BitMap  # the numbers of all messages
    fingerprints: dict[bytes, int]
    uidls: dict[int, str]
    origins: dict[bytes, list[Origin]] = field(default_factory=lambda: defaultdict(list))
    links: dict[bytes, list[Link]] = field(default_factory=lambda: defaultdict(list))


def source_id(name: str, default: NamePath) -> bytes:
    """The same files are another source if they are to go to another folder."""
    return blake2b(ascii((name, default)).encode(), digest_size=16).digest()


async def load_history(store: AccountStore, *, of_all_mail: bool) -> History:
    """Imported mail that has no origin, as format 1 left it, is read and given one.

    With `of_all_mail`, it is rather what the account holds now, however that came.
    """
    history, _ = await read(store, _stored)
    traced = BitMap(origin.number for each in history.origins.values() for origin in each)
    untraced = (history.live if of_all_mail else BitMap(history.fingerprints.values())) - traced
    for start in range(0, len(untraced), STEP):
        made = await _trace(store, history.collections, untraced[start : start + STEP])
        history.origins[NO_SOURCE] += made.values()
        if not of_all_mail:
            async for _ in in_steps(store, BitMap(made), partial(_save, made)):
                pass
    if of_all_mail:
        for each in history.origins.values():
            each[:] = [origin for origin in each if origin.number in history.live]
    return history


async def _stored(snapshot: Snapshot) -> History:
    every, sets, fingerprints, uidls = await asyncio.gather(
        all_with_keywords(snapshot),
        asyncio.gather(*(bitmaps.load_set(snapshot, n) for n in (ALL, DELETED, *HIDDEN))),
        snapshot.engine.slice(FINGERPRINTS, snapshot.account, level=snapshot.level),
        origins.load_uidls(snapshot),
    )
    history = History(every, BitMap.union(*sets), dict(fingerprints), uidls)
    await asyncio.to_thread(_decode, history, await origins.rows_of_kind(snapshot))
    return history


def _decode(history: History, rows: Sequence[Row]) -> None:
    for kind, source, _, data in rows:
        if kind == origins.MAIL:
            history.origins[source] += origins.origins_of(data)
        elif kind == origins.LINKS:
            history.links[source].append(origins.link_of(data))


async def _trace(
    store: AccountStore, every: Sequence[Collection], numbers: BitMap
) -> dict[int, Origin]:
    records, _ = await read(store, partial(Snapshot.records, numbers=numbers))
    folders, tags = paths_of(every, Kind.FOLDER), paths_of(every, Kind.TAG)
    keywords = {each.number: each.keyword for each in every}
    made = {}
    async for record, raw in bodies.load_each(store, list(records.values())):
        digest, exact = await offload(store.account, len(raw), partial(_digests, raw))
        folder, given = _first_folder(record, exact, folders), None
        if marks := record.state.imported:
            flags = ("seen", "starred", "answered", "draft")
            given = Given(
                folder,
                frozenset(flag for flag in flags if getattr(marks, flag)),
                frozenset(tags[tag] for tag in marks.tags if tag in tags),
                frozenset(keywords[each] for each in marks.keywords if each in keywords),
            )
        made[record.number] = Origin(record.number, digest, folder, 0, 0, given)
    return made


def _digests(raw: bytes) -> tuple[bytes, bytes]:
    return digest_of(raw), blake2b(raw, digest_size=16).digest()


def _first_folder(
    record: MessageRecord, digest: bytes, folders: Mapping[int, NamePath]
) -> NamePath:
    """Only its fingerprint still says which folder a message was imported to."""
    now, fingerprint = record.state.folder, record.fixed.fingerprint
    tried = folders if record.state.was_moved and fingerprint else ()
    first = next((n for n in tried if fingerprint_in(n, digest) == fingerprint), now)
    return folders.get(first, ())


async def _save(made: Mapping[int, Origin], numbers: Sequence[int], plan: Plan) -> None:
    await set_origins(plan, NO_SOURCE, {number: made[number] for number in numbers})
