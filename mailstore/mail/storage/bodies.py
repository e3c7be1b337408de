"""The exact bytes of messages, kept out of the account's partition.

A pack is the bodies written together. It is written before the commit that names it, and a body
is deleted after the commit that drops it, so a crash can only leave bodies that nothing names.
"""

import asyncio
import secrets
from collections import defaultdict, deque
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import IO, TypeVar, cast

import zstandard

from mailstore.engines.port import Delete, Key, Put, Row
from mailstore.errors import DiskFull, NotFound, OutcomeUnknown, StoreError, Unavailable
from mailstore.mail.model.preparing import PreparedMessage
from mailstore.mail.model.values import BodyRef, MessageRecord
from mailstore.mail.storage import ledger
from mailstore.mail.storage.worker import AccountStore
from mailstore.offloading import offload
from mailstore.schema.tables.mail import MESSAGES

T = TypeVar("T")

CHUNK_BYTES = 256 << 10
PACK_BYTES = 16 << 20
PIECE_BYTES = 1 << 20
_CALL_BYTES = 2 << 20
_CALL_CHUNKS = _CALL_BYTES // CHUNK_BYTES
_CHEAPER_THAN_PARSING = 16  # so many bytes unpack in the time that one is parsed
_GONE = "The message's body is gone."


class Pack:
    def __init__(self) -> None:
        self.name = secrets.token_hex(12)
        self.rows: list[Row] = []
        self.parts = self.size = 0

    def add(self, prepared: PreparedMessage) -> BodyRef:
        body, part = prepared.body, self.parts
        starts = range(0, len(body), CHUNK_BYTES)
        self.rows += [(part, n, body[at : at + CHUNK_BYTES]) for n, at in enumerate(starts)]
        self.parts += 1
        self.size += len(body)
        return BodyRef(self.name, part, len(starts))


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
    try:
        await ledger.note(store, MESSAGES, [pack.name for pack in packs])
        for pack in packs:
            for rows in _runs(pack.rows, lambda row: len(row[-1])):
                await store.engine.write(pack.name, [Put(MESSAGES, rows)], level=store.level)
    except DiskFull:  # the part that fitted would take the room of mail that fits whole
        with suppress(StoreError):
            for pack in packs:
                await ledger.erase(store, MESSAGES, pack.name)
        raise
    except OutcomeUnknown as error:  # of bodies that nothing names: the mailbox is unchanged
        raise Unavailable(str(error)) from error


async def load(store: AccountStore, location: BodyRef) -> bytes:
    (raw,) = await load_many(store, [location])
    if raw is None:
        raise NotFound(_GONE)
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

    def unpack() -> list[bytes | None]:
        pieces = [
            [data.get((at.pack, at.part, n), b"") for n in range(at.chunks)] for at in locations
        ]
        return [zstandard.decompress(b"".join(body)) if all(body) else None for body in pieces]

    firsts = (data.get((at.pack, at.part, 0)) for at in locations)
    size = sum(zstandard.frame_content_size(first) for first in firsts if first)
    return await offload(store.account, size // _CHEAPER_THAN_PARSING, unpack)


async def stream(store: AccountStore, location: BodyRef, span: range) -> AsyncIterator[bytes]:
    """Those bytes of a raw message, in pieces. It holds a few times `PIECE_BYTES` in memory.

    A body is one zstd frame, so all that comes before `span` is read too, and nothing after it.
    """
    unfetched, fetched = chunk_keys(location), _Chunks()
    reader = zstandard.ZstdDecompressor().stream_reader(cast(IO[bytes], fetched), CHUNK_BYTES)
    for at in range(0, span.stop, PIECE_BYTES):
        # The reader takes a lack of chunks for the end, so it is kept more than a piece ahead.
        if unfetched and len(fetched) < PIECE_BYTES // CHUNK_BYTES + 2:
            keys, unfetched = unfetched[:_CALL_CHUNKS], unfetched[_CALL_CHUNKS:]
            rows = await store.engine.get_many(MESSAGES, location.pack, keys, level=store.level)
            if len(rows) < len(keys) or not all(row[-1] for row in rows):
                raise NotFound(_GONE)
            fetched.extend(row[-1] for row in sorted(rows))
        size = min(PIECE_BYTES, span.stop - at)
        piece = await offload(
            store.account, size // _CHEAPER_THAN_PARSING, partial(reader.read, size)
        )
        if at + size > span.start:
            yield piece[max(span.start - at, 0) :]


class _Chunks(deque[bytes]):
    def read(self, size: int) -> bytes:
        return self.popleft() if self else b""


def batches(records: Sequence[MessageRecord]) -> Iterator[Sequence[MessageRecord]]:
    """As many at a time as `load_many` should be asked for."""
    return _runs(records, lambda record: record.fixed.size)


async def discard(store: AccountStore, locations: Iterable[BodyRef]) -> None:
    """Deletes bodies that nothing names, and each pack that this leaves empty."""
    packs: dict[str, list[Key]] = defaultdict(list)
    for location in locations:
        packs[location.pack] += chunk_keys(location)
    engine, level = store.engine, store.level
    for pack, keys in packs.items():
        await engine.write(pack, [Delete(MESSAGES, keys)], level=level)
        if not await engine.slice(MESSAGES, pack, limit=1, level=level, columns=("part",)):
            await ledger.erase(store, MESSAGES, pack)


def chunk_keys(location: BodyRef) -> list[Key]:
    return [(location.part, chunk) for chunk in range(location.chunks)]


def _runs(items: Sequence[T], size_of: Callable[[T], int]) -> Iterator[Sequence[T]]:
    """Cuts `items` into what one call to the store should carry."""
    start = size = 0
    for stop, item in enumerate(items, 1):
        size += size_of(item)
        if size >= _CALL_BYTES or stop == len(items):
            yield items[start:stop]
            start, size = stop, 0
