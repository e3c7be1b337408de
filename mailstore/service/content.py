"""What messages say: their bytes, and what is made of those.

Each function finds out how large its messages are, waits for room in the budget, and only then
reads them. What it gives is a `Spool`, which holds no room, and which the caller closes.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, TypeVar

from mailstore.accounts.model import Scope
from mailstore.mail.model import derived
from mailstore.mail.model.ids import missing
from mailstore.mail.model.threads import shown_members
from mailstore.mail.model.values import Head, MessageRecord, Thread
from mailstore.mail.reads.reading import read
from mailstore.mail.storage import bodies
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.mail.storage.worker import AccountStore
from mailstore.mime.file_types import download_name
from mailstore.mime.message import Mail
from mailstore.mime.parse import parse
from mailstore.offloading import offload
from mailstore.service.access import Access
from mailstore.service.operations import reading, store_to_read
from mailstore.service.spool import Spool, filling, spooled

T = TypeVar("T")

WHOLE = slice(None)


class Excerpt(NamedTuple):
    body: Spool
    span: range  # where `body` lies in the whole
    whole_size: int


class File(NamedTuple):
    name: str
    content_type: str
    excerpt: Excerpt


class WholeThread(NamedTuple):
    thread: Thread
    records: list[MessageRecord]


async def raw_message(access: Access, number: int, part: slice = WHOLE) -> tuple[Excerpt, Head]:
    record, head = await record_of(access, number)
    size = record.fixed.size
    span = range(size)[part]
    with filling() as body:
        if span:
            async with access.room_for(min(size, bodies.PIECE_BYTES)):
                await _copy(access, record, span, body)
        return Excerpt(body, span, size), head


async def rendered(
    access: Access,
    number: int,
    render: Callable[[MessageRecord, Mail], bytes],
    *,
    cache_as: str | None = None,
    complete: Callable[[MessageRecord, bytes], bytes] = lambda _, made: made,
) -> tuple[Spool, Head]:
    """`cache_as` names the form that `render` makes, which may be run in another thread.

    `complete` adds what can change, and so is not cached.
    """
    record, head = await record_of(access, number)
    cache = store_to_read(access).worker.cache
    key = f"{access.ids.message(number)} {record.fixed.body} {derived.VERSION} {cache_as}"
    made = await cache.fetch(key) if cache_as else None
    async with access.room_for(record.fixed.size if made is None else len(made)):
        if made is None:
            made = await from_mail(access, record, partial(render, record))
            if cache_as:
                cache.keep(key, made)
        return await spooled(complete(record, made)), head


async def attachment(
    access: Access, number: int, attachment_id: str, part: slice = WHOLE
) -> tuple[File, Head]:
    record, head = await record_of(access, number)
    async with access.room_for(record.fixed.size):
        file = await from_mail(access, record, lambda mail: mail.attachment(attachment_id))
        if file is None:
            raise missing("attachment", attachment_id)
        size = len(file.content)
        excerpt = Excerpt(await spooled(memoryview(file.content)[part]), range(size)[part], size)
        return File(download_name(file), file.content_type, excerpt), head


@reading(Scope.READ, shared=True)
async def thread(access: Access, store: AccountStore, number: int) -> tuple[WholeThread, Head]:
    async def look(snapshot: Snapshot) -> WholeThread:
        found = (await snapshot.threads([number])).get(number)
        shown = [member.number for member in shown_members(found)] if found else []
        if found is None or not shown:
            raise missing("thread", access.ids.thread(number))
        records = await snapshot.records(shown)
        return WholeThread(found, list(records.values()))

    return await read(store, look)


async def render_each(
    access: Access,
    records: Sequence[MessageRecord],
    render: Callable[[MessageRecord, Mail], bytes],
    into: Spool,
    *,
    separator: bytes,
) -> None:
    """Of `records` from `thread`, those that are still there, a few megabytes at a time."""
    start = into.size

    async def write(made: bytes) -> None:
        if into.size > start:
            await into.write(separator)
        await into.write(made)

    for batch in bodies.batches(records):
        async with access.room_for(sum(record.fixed.size for record in batch)):
            rendered = await _render_batch(access, batch, render)
            while rendered:  # so that none of it outlives its room
                await write(rendered.pop(0))


@reading(Scope.READ, shared=True)
async def record_of(access: Access, store: AccountStore, number: int) -> tuple[MessageRecord, Head]:
    return await read(store, lambda snapshot: snapshot.record(number))


@reading(Scope.READ, shared=True)
async def _copy(
    access: Access, store: AccountStore, record: MessageRecord, span: range, into: Spool
) -> None:
    async for piece in bodies.stream(store, record.fixed.body, span):
        await into.write(piece)


@reading(Scope.READ, shared=True)
async def from_mail(
    access: Access, store: AccountStore, record: MessageRecord, make: Callable[[Mail], T]
) -> T:
    """The caller has room for the message."""
    return await _parsed(store, await bodies.load(store, record.fixed.body), make)


@reading(Scope.READ, shared=True)
async def _render_batch(
    access: Access,
    store: AccountStore,
    records: Sequence[MessageRecord],
    render: Callable[[MessageRecord, Mail], bytes],
) -> list[bytes]:
    raws = await bodies.load_many(store, [record.fixed.body for record in records])
    return [
        await _parsed(store, raw, partial(render, record))
        for record, raw in zip(records, raws, strict=True)
        if raw is not None
    ]


async def _parsed(store: AccountStore, raw: bytes, make: Callable[[Mail], T]) -> T:
    return await offload(store.account, len(raw), lambda: make(parse(raw)))
