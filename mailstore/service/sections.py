"""Messages as IMAP and POP serve them: with CRLF, by range, and with their outlines.

Each function waits for room and for a place only while it reads. What it gives is small, or is a
`Spool` that the caller closes, so a slow client holds neither.
"""

from bisect import bisect_left, bisect_right
from collections.abc import AsyncIterator, Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from mailstore.accounts.model import Scope
from mailstore.errors import NotFound, StoreError
from mailstore.mail.model import chunks
from mailstore.mail.model.outlines import Outline, decode, encode, outline_of
from mailstore.mail.model.values import BodyRef, MessageRecord
from mailstore.mail.storage import bodies, outlines
from mailstore.mail.storage.worker import AccountStore
from mailstore.mime.line_ends import Window
from mailstore.offloading import offload
from mailstore.service.access import Access
from mailstore.service.content import WHOLE
from mailstore.service.operations import reading, store_to_read
from mailstore.service.spool import BUFFER_BYTES, Spool, filling, spooled

_GROUP_MESSAGES = 100
_GROUP_BYTES = 512 << 10  # of raw messages
_PIECE_CHUNKS = bodies.PIECE_BYTES // chunks.CHUNK_BYTES


class Loaded(NamedTuple):
    record: MessageRecord
    encoded_outline: bytes = b""
    raw: bytes | None = None

    @property
    def outline(self) -> Outline:
        return decode(self.encoded_outline)


async def load(
    access: Access, records: Sequence[MessageRecord], *, outlines: bool = True, raws: bool = False
) -> AsyncIterator[list[Loaded]]:
    """In order, a few hundred kilobytes at a time. `raws` brings the bytes of small messages.

    A message whose body turns out to be gone is left out.
    """
    for group in _groups(records, raws):
        found = await _stored_outlines(access, group) if outlines else {}
        is_whole = not outlines or all(record.fixed.body in found for record in group)
        for some in [group] if is_whole else bodies.batches(group):
            at_hand = found if is_whole else found | await _made_again(access, some, found)
            small = await _small_raws(access, some) if raws else {}
            yield [
                Loaded(record, at_hand.get(body, b""), small.get(body))
                for record in some
                if ((body := record.fixed.body) in at_hand or not outlines)
                and small.get(body, b"") is not None
            ]


async def crlf_text(access: Access, record: MessageRecord, part: slice = WHOLE) -> Spool:
    span = range(record.fixed.crlf_size)[part]
    with filling() as text:
        if span:
            ends = await _chunk_ends(access, record)
            async with access.room_for(min(record.fixed.size, bodies.PIECE_BYTES)):
                await _copy(access, record.fixed.body, ends, span, text)
        return text


async def made_from(
    access: Access,
    record: MessageRecord,
    span: range,
    make: Callable[[Window], bytes],
    *,
    part: slice = WHOLE,
    cache_as: Hashable,
) -> Spool:
    """That part of what `make`, in another thread, makes of a window that holds `span`.

    If more follows the part, the whole is kept for the requests that will come for the rest.
    """
    access.require(Scope.READ)
    cache, key = store_to_read(access).worker.cache, (record.fixed.body, cache_as)
    if (made := cache.get(key)) is not None:
        return await spooled(memoryview(made)[part])
    ends = await _chunk_ends(access, record)
    async with access.room_for(len(span)):
        made = await _make(access, record.fixed.body, ends, span, make)
        if part.stop is not None and part.stop < len(made):
            cache.put(key, made, len(made))
        return await spooled(memoryview(made)[part])


def _groups(records: Sequence[MessageRecord], raws: bool) -> Iterator[Sequence[MessageRecord]]:
    start = size = 0
    for stop, record in enumerate(records, 1):
        if raws and _is_small(record):
            size += record.fixed.size
        if size >= _GROUP_BYTES or stop in (start + _GROUP_MESSAGES, len(records)):
            yield records[start:stop]
            start, size = stop, 0


def _is_small(record: MessageRecord) -> bool:
    return record.fixed.size <= BUFFER_BYTES


async def _small_raws(
    access: Access, records: Sequence[MessageRecord]
) -> dict[BodyRef, bytes | None]:
    small = [record.fixed for record in records if _is_small(record)]
    wanted = [fixed.body for fixed in small]
    async with access.room_for(sum(fixed.size for fixed in small)):
        return dict(zip(wanted, await _raws(access, wanted), strict=True))


async def _made_again(
    access: Access, records: Sequence[MessageRecord], found: dict[BodyRef, bytes]
) -> dict[BodyRef, bytes]:
    missing = {r.fixed.body: r.fixed.size for r in records if r.fixed.body not in found}
    async with access.room_for(sum(missing.values())):
        return await _make_outlines(access, list(missing)) if missing else {}


async def _chunk_ends(access: Access, record: MessageRecord) -> Sequence[int]:
    fixed = record.fixed
    if fixed.body.chunks == 1 or fixed.size == fixed.crlf_size:
        return [*chunks.starts(fixed.size)[1:], fixed.crlf_size]
    found = [loaded async for group in load(access, [record]) for loaded in group]
    if not found:
        raise NotFound(bodies.GONE)
    return found[0].outline.chunk_ends


def _holding(ends: Sequence[int], span: range) -> range:
    """The chunks in which `span` lies, and at least one."""
    last = bisect_left(ends, span.stop)
    return range(min(bisect_right(ends, span.start), last), last + 1)


@reading(Scope.READ, shared=True)
async def _stored_outlines(
    access: Access, store: AccountStore, records: Sequence[MessageRecord]
) -> dict[BodyRef, bytes]:
    return await outlines.load(store, [record.fixed.body for record in records])


@reading(Scope.READ, shared=True)
async def _raws(access: Access, store: AccountStore, wanted: list[BodyRef]) -> list[bytes | None]:
    return await bodies.load_many(store, wanted)


@reading(Scope.READ, shared=True)
async def _make_outlines(
    access: Access, store: AccountStore, wanted: list[BodyRef]
) -> dict[BodyRef, bytes]:
    raws = zip(wanted, await bodies.load_many(store, wanted), strict=True)
    there = {body: raw for body, raw in raws if raw is not None}
    made = await offload(
        store.account,
        sum(map(len, there.values())),
        lambda: {body: encode(outline_of(raw)) for body, raw in there.items()},
    )
    with suppress(StoreError):  # the next reader makes them again
        await outlines.save(store, made)
        # A body that was discarded meanwhile would leave its outline behind for ever.
        await outlines.delete(store, map(outlines.key_of, await bodies.gone(store, list(made))))
    return made


@reading(Scope.READ, shared=True)
async def _copy(
    access: Access,
    store: AccountStore,
    body: BodyRef,
    ends: Sequence[int],
    span: range,
    into: Spool,
) -> None:
    holding = _holding(ends, span)
    for at in range(0, len(holding), _PIECE_CHUNKS):
        some = holding[at : at + _PIECE_CHUNKS]
        piece = range(span.start + into.size, min(span.stop, ends[some[-1]]))
        cut = partial(Window.crlf, span=piece)
        await into.write(await _from_chunks(store, body, ends, some, cut))


@reading(Scope.READ, shared=True)
async def _make(
    access: Access,
    store: AccountStore,
    body: BodyRef,
    ends: Sequence[int],
    span: range,
    make: Callable[[Window], bytes],
) -> bytes:
    return await _from_chunks(store, body, ends, _holding(ends, span), make)


async def _from_chunks(
    store: AccountStore,
    body: BodyRef,
    ends: Sequence[int],
    numbers: range,
    make: Callable[[Window], bytes],
) -> bytes:
    raw = await bodies.load_chunks(store, body, numbers)
    return await offload(store.account, len(raw), lambda: make(Window(raw, ends[numbers[-1]])))
