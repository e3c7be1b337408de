"""What the index keeps of one message, and how that is made from the stored mail."""

from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from mailstore.mail.model.derived import up_to_date
from mailstore.mail.model.values import MessageRecord
from mailstore.mail.storage import bodies, rows
from mailstore.mail.storage.worker import AccountStore
from mailstore.mime.parse import parse
from mailstore.offloading import offload
from mailstore.schema.tables.mail import HEADERS
from mailstore.search.storage import fresh
from mailstore.search.text.extracts import Extract, extract
from mailstore.search.text.header_keys import HeaderKeys

T = TypeVar("T")

_BATCH_MESSAGES = 256
_BATCH_BYTES = 8 << 20


class IndexEntry(Struct, frozen=True, array_like=True, gc=False):
    number: int
    thread: int  # as it was: the thread may since have been merged into another
    received_at: int
    size: int
    sender: bytes
    recipient: bytes
    subject: bytes
    tokens: bytes
    crlf_size: int = 0
    keys: HeaderKeys = HeaderKeys()
    has_document: bool = False


def entry_of(record: MessageRecord, extracted: Extract) -> IndexEntry:
    fixed, keys = record.fixed, extracted.keys
    return IndexEntry(
        record.number,
        record.state.thread,
        fixed.received_at,
        fixed.size,
        fixed.sender,
        fixed.recipient,
        fixed.subject,
        extracted.tokens,
        fixed.crlf_size,
        keys if keys.sent_at else replace(keys, sent_at=fixed.received_at),  # RFC 5256 section 2.2
        extracted.has_document,
    )


async def make(store: AccountStore, numbers: Sequence[int]) -> AsyncIterator[IndexEntry]:
    """Entries for those of the messages that exist, in order. A lost body gives no tokens."""
    for start in range(0, len(numbers), _BATCH_MESSAGES):
        keys = [(number,) for number in numbers[start : start + _BATCH_MESSAGES]]
        found = await store.engine.get_many(HEADERS, store.account, keys, level=store.level)
        for records in batches(map(rows.record_of, sorted(found))):
            made = {
                record.number: entry_of(record, extracted)
                for record in records
                if (extracted := fresh.extract_of(store, record.fixed.body))
            }
            if unread := [record for record in records if record.number not in made]:
                read = await from_bodies(store, unread, partial(_read, unread))
                made |= {entry.number: entry for entry in read}
            for record in records:
                yield made[record.number]


async def from_bodies(
    store: AccountStore, records: Sequence[MessageRecord], work: Callable[[list[bytes | None]], T]
) -> T:
    """What `work` makes of their raw messages, which are in memory no longer than it takes."""
    size = sum(record.fixed.size for record in records)
    async with store.worker.budget.for_search(store.account, size):
        raws = await bodies.load_to_search(store, [record.fixed.body for record in records])
        return await offload(store.account, size, partial(work, raws))


async def existing(store: AccountStore, numbers: Iterable[int]) -> set[int]:
    """Numbers are never reused, so one below the head's `next_message` that is not here is gone."""
    keys = [(number,) for number in numbers]
    found = await store.engine.get_many(
        HEADERS, store.account, keys, level=store.level, columns=("number",)
    )
    return {number for (number,) in found}


def batches(records: Iterable[MessageRecord]) -> Iterator[list[MessageRecord]]:
    """As many at a time as have bodies that are comfortable in memory."""
    batch: list[MessageRecord] = []
    size = 0
    for record in records:
        if batch and size + record.fixed.size > _BATCH_BYTES:
            yield batch
            batch, size = [], 0
        batch.append(record)
        size += record.fixed.size
    if batch:
        yield batch


def _read(records: list[MessageRecord], raws: list[bytes | None]) -> list[IndexEntry]:
    return [_entry(record, raw) for record, raw in zip(records, raws, strict=True)]


def _entry(record: MessageRecord, raw: bytes | None) -> IndexEntry:
    if raw is None:
        return entry_of(record, Extract())
    mail = parse(raw)
    return entry_of(up_to_date(record, mail), extract(mail))  # an entry never changes
