"""An account's values as rows of its tables, and back."""

from msgspec import DecodeError, msgpack

from mailstore.engines.port import Row
from mailstore.errors import RowDamaged
from mailstore.mail.model.rulers import Strip
from mailstore.mail.model.values import (
    Collection,
    Counts,
    FixedFields,
    Kind,
    MessageRecord,
    MessageState,
    Thread,
)

_fixed = msgpack.Decoder(FixedFields).decode
_state = msgpack.Decoder(MessageState).decode
_thread = msgpack.Decoder(Thread).decode
_UNREADABLE = (DecodeError, TypeError)  # the latter for a cell that is missing
_PAST_COUNTS = 5 + len(Counts._fields)
pack = msgpack.Encoder().encode


def record_of(row: Row) -> MessageRecord:
    number, summary, fixed, state = row
    try:
        if summary is not None:
            return MessageRecord(number, summary, _fixed(fixed), _state(state))
    except _UNREADABLE:
        pass
    raise RowDamaged("headers", number)


def record_row(record: MessageRecord) -> Row:
    return (record.number, record.summary, pack(record.fixed), pack(record.state))


def thread_of(row: Row) -> Thread:
    try:
        return _thread(row[1])
    except _UNREADABLE:
        raise RowDamaged("threads", row[0]) from None


def thread_row(thread: Thread) -> Row:
    return (thread.number, pack(thread))


def strip_of(row: Row) -> Strip:
    _, first, generation, live, dead, later_counts, later_bounds = row
    return Strip(first, generation, live, dead, later_counts or b"", later_bounds or b"")


def collection_of(row: Row) -> Collection:
    number, kind, name, parent, deleted, *counts = row[:_PAST_COUNTS]
    keyword, subscribed, uid_validity, uid_next, highest_modseq, sort_order = row[_PAST_COUNTS:]
    of_apps = keyword, subscribed, uid_validity, uid_next, highest_modseq, sort_order or 0
    return Collection(number, Kind(kind), name, parent, deleted, Counts(*counts), *of_apps)


def collection_row(c: Collection) -> Row:
    of_imap = (c.keyword, c.subscribed, c.uid_validity, c.uid_next, c.highest_modseq)
    return (c.number, c.kind.value, c.name, c.parent, c.deleted, *c.counts, *of_imap, c.sort_order)
