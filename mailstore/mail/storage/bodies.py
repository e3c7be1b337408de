"""The exact bytes of messages, kept out of the account's partition.

A pack is the bodies written together. It is written before the commit that names it, and a body
is deleted after the commit that drops it, so a crash can only leave bodies that nothing names.
With an object store, a chunk may be a recipe, and only this module's readers can follow one.
"""

import asyncio
import logging
import secrets
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import accumulate, pairwise
from typing import TypeVar

from zstandard import ZstdError

from mailstore import metrics
from mailstore.engines.port import Delete, Key, Put, Row
from mailstore.errors import (
    BlobDamaged,
    DiskFull,
    NotFound,
    OutcomeUnknown,
    StoreError,
    Unavailable,
)
from mailstore.mail.model.chunks import CHUNK_BYTES, compress, decompress, rough_size
from mailstore.mail.model.outlines import decode
from mailstore.mail.model.preparing import PreparedMessage
from mailstore.mail.model.recipes import is_recipe
from mailstore.mail.model.splitting import MIN_BLOB_BYTES
from mailstore.mail.model.values import BodyRef, MessageRecord
from mailstore.mail.storage import ledger, outlines
from mailstore.mail.storage.blobs import recent, reviews, transfers
from mailstore.mail.storage.worker import AccountStore
from mailstore.offloading import offload
from mailstore.pooling import each_of
from mailstore.schema.tables.mail import MESSAGES, OUTLINES

log = logging.getLogger(__name__)

T = TypeVar("T")

PACK_BYTES = 16 << 20
PIECE_BYTES = 1 << 20
GONE = "The message's body is gone."
_CALL_BYTES = 2 << 20
_CALL_CHUNKS = _CALL_BYTES // CHUNK_BYTES
_CHEAPER_THAN_PARSING = 16  # so many bytes unpack in the time that one is parsed


class Pack:
    def __init__(self) -> None:
        self.name = secrets.token_hex(12)
        self.bodies: dict[BodyRef, list[bytes]] = {}  # the chunks of each
        self.outlines: dict[BodyRef, bytes] = {}
        self.parts = self.size = 0

    def add(self, prepared: PreparedMessage) -> BodyRef:
        body, part = prepared.body, self.parts
        spans = pairwise(accumulate(prepared.chunk_sizes, initial=0))
        self.parts += 1
        self.size += len(body)
        location = BodyRef(self.name, part, len(prepared.chunk_sizes))
        self.bodies[location] = [body[start:end] for start, end in spans]
        self.outlines[location] = prepared.outline
        return location

    @property
    def rows(self) -> list[Row]:
        return [
            (body.part, number, chunk)
            for body, chunks in self.bodies.items()
            for number, chunk in enumerate(chunks)
        ]


async def save(store: AccountStore, prepared_messages: Sequence[PreparedMessage]) -> list[BodyRef]:
    packs: list[Pack] = []
    locations = []
    for prepared in prepared_messages:
        if not packs or packs[-1].size >= PACK_BYTES:
            packs.append(Pack())
        locations.append(packs[-1].add(prepared))
    if packs:
        await write(store, packs)
    return locations


async def write(store: AccountStore, packs: Sequence[Pack]) -> None:
    outlined = [row for pack in packs for row in outlines.rows_of(pack.outlines)]
    puts = [Put(OUTLINES, rows) for rows in runs(outlined, lambda row: len(row[-1]))]
    try:
        await _send_out(store, packs)
        await ledger.note(store, MESSAGES, [pack.name for pack in packs], along_with=puts[:1])
        for put in puts[1:]:
            await store.engine.write(store.account, [put], level=store.level)
        for pack in packs:
            for rows in runs(pack.rows, lambda row: len(row[-1])):
                await store.engine.write(pack.name, [Put(MESSAGES, rows)], level=store.level)
    except DiskFull:  # the part that fitted would take the room of mail that fits whole
        with suppress(StoreError):
            await outlines.delete(store, [row[:2] for row in outlined])
            for pack in packs:
                await ledger.erase(store, MESSAGES, pack.name)
        raise
    except OutcomeUnknown as error:  # of bodies that nothing names: the mailbox is unchanged
        raise Unavailable(str(error)) from error


async def _send_out(store: AccountStore, packs: Sequence[Pack]) -> None:
    """Puts recipes in the place of the chunks whose bytes it has sent to the object store."""
    large = [
        (pack, body)
        for pack in packs
        for body, chunks in pack.bodies.items()
        if sum(map(len, chunks)) >= MIN_BLOB_BYTES
    ]
    if not large or not (bucket := await transfers.destination(store)):
        return

    async def send(each: tuple[Pack, BodyRef]) -> None:
        pack, body = each
        chunks, outline = pack.bodies[body], pack.outlines[body]
        recipes = await transfers.upload(store, bucket, body, chunks, lambda _: decode(outline))
        pack.bodies[body] = [recipes.get(number, chunk) for number, chunk in enumerate(chunks)]
        if recipes:
            recent.keep(store.worker, body, chunks)

    await each_of(large, send, transfers.AT_ONCE)


async def frames(
    store: AccountStore, location: BodyRef, stored: Sequence[bytes]
) -> list[bytes] | None:
    """A body's chunks as they would be without an object store. None if it has been discarded."""
    if not any(map(is_recipe, stored)):
        return list(stored)
    if (raw := await _download(store, location, stored)) is None:
        return None
    return list(await offload(store.account, len(raw), lambda: compress(raw)))


async def _download(
    store: AccountStore, location: BodyRef, stored: Sequence[bytes]
) -> bytes | None:
    try:
        return await transfers.download(store, stored)
    except BlobDamaged:
        if await gone(store, [location]):  # and collected, since its chunks were read
            return None
        metrics.BLOB_FAILURES.labels("damaged").inc()
        log.error("A blob of body %s/%d of account %s is damaged.", *location.key, store.account)
        raise


async def load(store: AccountStore, location: BodyRef) -> bytes:
    (raw,) = await load_many(store, [location])
    if raw is None:
        raise NotFound(GONE)
    return raw


async def load_many(store: AccountStore, locations: Sequence[BodyRef]) -> list[bytes | None]:
    """Raw messages, fetched together. One that was destroyed meanwhile gives None."""
    small: dict[str, list[Key]] = defaultdict(list)
    large: list[tuple[str, list[Key]]] = []
    for location in locations:
        keys = chunk_keys(location)
        if location.chunks == 1:
            small[location.pack] += keys
        else:
            starts = range(0, len(keys), _CALL_CHUNKS)
            large += [(location.pack, keys[at : at + _CALL_CHUNKS]) for at in starts]
    data: dict[tuple[str, int, int], bytes] = {}

    async def fetch(pack: str, keys: list[Key]) -> None:
        rows = await store.engine.get_many(MESSAGES, pack, keys, level=store.level)
        data.update(((pack, part, chunk), piece) for part, chunk, piece in rows)

    if len(small) == 1:  # which needs no task
        await fetch(*small.popitem())
    elif small:
        await asyncio.gather(*(fetch(pack, keys) for pack, keys in small.items()))
    for pack, keys in large:  # one by one, so that other requests get their turn
        await fetch(pack, keys)

    stored = [[data.get((at.pack, at.part, n), b"") for n in range(at.chunks)] for at in locations]
    whole = {place: body for place, body in enumerate(stored) if all(body)}
    outside = [place for place, body in whole.items() if any(map(is_recipe, body))]
    inside = whole.keys() - outside
    raws: dict[int, bytes | None] = await offload(
        store.account,
        sum(rough_size(whole[place]) for place in inside) // _CHEAPER_THAN_PARSING,
        lambda: {place: decompress(whole[place]) for place in inside},
    )

    async def download(place: int) -> None:
        raws[place] = await _download(store, locations[place], whole[place])

    await each_of(outside, download, transfers.AT_ONCE)
    return [raws.get(place) for place in range(len(locations))]


async def load_sound(store: AccountStore, locations: Sequence[BodyRef]) -> list[bytes | None]:
    """As `load_many`, but a damaged body gives None too, and so holds up no other."""
    try:
        return await load_many(store, locations)
    except (ZstdError, BlobDamaged):
        return [await _unless_damaged(store, location) for location in locations]


async def load_to_search(store: AccountStore, locations: Sequence[BodyRef]) -> list[bytes | None]:
    """As `load_sound`, without a download of what this worker has just sent out."""
    kept = {at: some for at in locations if (some := recent.frames_of(store.worker, at))}
    others = [location for location in locations if location not in kept]
    raws = dict(zip(others, await load_sound(store, others), strict=True))
    size = sum(map(rough_size, kept.values())) // _CHEAPER_THAN_PARSING
    return await offload(
        store.account,
        size,
        lambda: [decompress(kept[at]) if at in kept else raws[at] for at in locations],
    )


async def load_each(
    store: AccountStore, records: Sequence[MessageRecord]
) -> AsyncIterator[tuple[MessageRecord, bytes]]:
    """Those that are still there and can be unpacked, read a few megabytes at a time."""
    for batch in batches(records):
        raws = await load_sound(store, [record.fixed.body for record in batch])
        for record, raw in zip(batch, raws, strict=True):
            if raw is not None:
                yield record, raw


async def _unless_damaged(store: AccountStore, location: BodyRef) -> bytes | None:
    with suppress(ZstdError, BlobDamaged, NotFound):
        return await load(store, location)
    return None


async def load_chunks(store: AccountStore, location: BodyRef, numbers: range) -> bytes:
    """The raw bytes that these chunks hold."""
    stored = await stored_chunks(store, location, numbers)
    if not any(map(is_recipe, stored)):
        size = rough_size(stored) // _CHEAPER_THAN_PARSING
        return await offload(store.account, size, lambda: decompress(stored))
    if (raw := await _download(store, location, stored)) is None:
        raise NotFound(GONE)
    return raw


async def stored_chunks(store: AccountStore, location: BodyRef, numbers: range) -> list[bytes]:
    stored: list[bytes] = []
    for at in range(0, len(numbers), _CALL_CHUNKS):
        keys = [(location.part, number) for number in numbers[at : at + _CALL_CHUNKS]]
        rows = await store.engine.get_many(MESSAGES, location.pack, keys, level=store.level)
        if len(rows) < len(keys) or not all(row[-1] for row in rows):
            raise NotFound(GONE)
        stored += [row[-1] for row in sorted(rows)]
    return stored


async def stream(store: AccountStore, location: BodyRef, span: range) -> AsyncIterator[bytes]:
    """Those bytes of a raw message, in pieces of at most `PIECE_BYTES`."""
    for at in range(span.start - span.start % CHUNK_BYTES, span.stop, PIECE_BYTES):
        end = min(at + PIECE_BYTES, span.stop)
        piece = await load_chunks(store, location, range(at // CHUNK_BYTES, -(-end // CHUNK_BYTES)))
        yield piece[max(span.start - at, 0) : end - at]


async def gone(store: AccountStore, locations: Iterable[BodyRef]) -> list[BodyRef]:
    """Those of them that have been discarded."""
    packs: dict[str, dict[Key, BodyRef]] = defaultdict(dict)
    for location in locations:
        packs[location.pack][location.part, 0] = location

    async def lacking(pack: str, firsts: dict[Key, BodyRef]) -> list[BodyRef]:
        there = await store.engine.get_many(
            MESSAGES, pack, list(firsts), level=store.level, columns=("part", "chunk")
        )
        return [firsts[key] for key in firsts.keys() - set(there)]

    found = await asyncio.gather(*(lacking(pack, firsts) for pack, firsts in packs.items()))
    return [location for some in found for location in some]


def batches(records: Sequence[MessageRecord]) -> Iterator[Sequence[MessageRecord]]:
    """As many at a time as `load_many` should be asked for."""
    return runs(records, lambda record: record.fixed.size)


async def discard(store: AccountStore, locations: Iterable[BodyRef]) -> None:
    """Deletes bodies that nothing names, and leaves it to the sweep to release their blobs."""
    unnamed = list(locations)
    await reviews.note_discarded(store, unnamed)
    await delete(store, unnamed)


async def delete(store: AccountStore, locations: Iterable[BodyRef]) -> None:
    """Their chunks, their outlines, and each pack that this leaves empty."""
    packs: dict[str, list[Key]] = defaultdict(list)
    for location in locations:
        packs[location.pack] += chunk_keys(location)
    engine, level = store.engine, store.level
    for pack, keys in packs.items():
        await engine.write(pack, [Delete(MESSAGES, keys)], level=level)
        await outlines.delete(store, {(pack, part) for part, _ in keys})
        if not await engine.slice(MESSAGES, pack, limit=1, level=level, columns=("part",)):
            await ledger.erase(store, MESSAGES, pack)


def chunk_keys(location: BodyRef) -> list[Key]:
    return [(location.part, chunk) for chunk in range(location.chunks)]


def runs(items: Sequence[T], size_of: Callable[[T], int]) -> Iterator[Sequence[T]]:
    """Cuts `items` into what one call to the store should carry."""
    start = size = 0
    for stop, item in enumerate(items, 1):
        size += size_of(item)
        if size >= _CALL_BYTES or stop == len(items):
            yield items[start:stop]
            start, size = stop, 0
