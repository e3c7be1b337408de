"""What messages say: their bytes, and what is made of those."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeVar

from mailstore.accounts.model import Scope
from mailstore.mail.model.ids import missing
from mailstore.mail.model.values import Head, MessageRecord, Thread
from mailstore.mail.reads.reading import read
from mailstore.mail.storage import bodies
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.mail.storage.worker import AccountStore
from mailstore.mime.message import Attachment, Mail
from mailstore.mime.parse import parse
from mailstore.offloading import offload
from mailstore.service.access import Access
from mailstore.service.operations import reading

T = TypeVar("T")


class WholeThread(NamedTuple):
    thread: Thread
    messages: list[tuple[MessageRecord, bytes | None]]  # each with what was rendered of it


@reading(Scope.READ)
async def raw_message(access: Access, store: AccountStore, number: int) -> tuple[bytes, Head]:
    record, head = await _record(store, number)
    return await bodies.load(store, record.fixed.body), head


@reading(Scope.READ)
async def rendered(
    access: Access,
    store: AccountStore,
    number: int,
    render: Callable[[Mail], bytes],
    *,
    cache_as: str | None = None,
) -> tuple[MessageRecord, bytes, Head]:
    """`cache_as` names the form that `render` makes. It may be run in another thread."""
    record, head = await _record(store, number)
    cache, key = store.worker.cache, f"{access.ids.message(number)} {record.fixed.body} {cache_as}"
    made = await cache.fetch(key) if cache_as else None
    if made is None:
        made = await _from_mail(store, await bodies.load(store, record.fixed.body), render)
        if cache_as:
            cache.keep(key, made)
    return record, made, head


@reading(Scope.READ)
async def attachment(
    access: Access, store: AccountStore, number: int, attachment_id: str
) -> tuple[Attachment, Head]:
    record, head = await _record(store, number)
    raw = await bodies.load(store, record.fixed.body)
    for file in await _from_mail(store, raw, lambda mail: mail.attachments):
        if file.id == attachment_id:
            return file, head
    raise missing("attachment", attachment_id)


@reading(Scope.READ)
async def thread(
    access: Access,
    store: AccountStore,
    number: int,
    render: Callable[[MessageRecord, Mail], bytes] | None = None,
) -> tuple[WholeThread, Head]:
    """Without `render`, no body is read."""

    async def look(snapshot: Snapshot) -> tuple[Thread, list[MessageRecord]]:
        found = (await snapshot.threads([number])).get(number)
        if found is None:
            raise missing("thread", access.ids.thread(number))
        return found, list((await snapshot.records(m.number for m in found.members)).values())

    (found, records), head = await read(store, look)
    if render is None:
        return WholeThread(found, [(record, None) for record in records]), head
    whole = WholeThread(found, [])
    async for record, raw in bodies.load_each(store, records):
        whole.messages.append((record, await _from_mail(store, raw, partial(render, record))))
    return whole, head


async def _record(store: AccountStore, number: int) -> tuple[MessageRecord, Head]:
    return await read(store, lambda snapshot: snapshot.record(number))


async def _from_mail(store: AccountStore, raw: bytes, make: Callable[[Mail], T]) -> T:
    return await offload(store.account, len(raw), lambda: make(parse(raw)))
