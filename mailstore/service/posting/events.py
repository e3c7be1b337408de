"""From a stretch of the change log to the few events that tell of it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from hashlib import blake2b

import orjson
from msgspec import msgpack

from mailstore.accounts.model import Account
from mailstore.mail.model.summaries import summary_json
from mailstore.mail.model.values import AccountState, ChangeSet, FinishedSend
from mailstore.mail.model.webhooks import PUSH, Cursor, EventType, Webhook, types_in
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.mail.storage.worker import AccountStore
from mailstore.schema.tables.mail import CHANGES
from mailstore.service.delivery.signing import event_body

MESSAGES_AT_ONCE = 100
_PAGE = 100
_MAX_COMMITS = 5000

_change = msgpack.Decoder(ChangeSet).decode


@dataclass(frozen=True, slots=True)
class Event:
    type: EventType
    is_push: bool = False
    messages: tuple[int, ...] = ()
    send: FinishedSend | None = None

    def is_for(self, hook: Webhook) -> bool:
        return (PUSH if self.is_push else self.type) in hook.wanted


@dataclass(slots=True)
class Stretch:
    """What some commits did, as far as webhooks care."""

    end: int
    types: set[str] = field(default_factory=set)
    delivered: list[int] = field(default_factory=list)
    sends: list[FinishedSend] = field(default_factory=list)

    def events(self) -> Iterator[Event]:
        """Of every type, so that each keeps its place when a webhook comes to want others."""
        for start in range(0, len(self.delivered), MESSAGES_AT_ONCE):
            some = tuple(self.delivered[start : start + MESSAGES_AT_ONCE])
            yield Event(EventType.DELIVERED, messages=some)
        for send in self.sends:
            yield Event(EventType.SENT, send=send)
        if EventType.CHANGED in self.types:
            yield Event(EventType.CHANGED)
        if PUSH in self.types:
            yield Event(EventType.CHANGED, is_push=True)


async def read_stretch(store: AccountStore, seq: int, end: int) -> Stretch:
    """The commits after `seq`, up to `end` unless they are too many. Imports leave gaps in them."""
    stretch = Stretch(end)
    for _ in range(_MAX_COMMITS // _PAGE):
        if seq >= end:
            return stretch
        rows = await store.engine.slice(
            CHANGES,
            store.account,
            start=seq + 1,
            end=end + 1,
            limit=_PAGE,
            level=store.level,
            columns=("seq", "change"),
        )
        for change in (_change(stored) for _, stored in rows):
            stretch.types |= types_in(change)
            stretch.delivered += change.delivered
            stretch.sends += change.sends
        seq = rows[-1][0] if len(rows) == _PAGE else end
    stretch.end = seq
    return stretch


def id_of(hook: Webhook, cursor: Cursor) -> str:
    """Of the event at the cursor. The time tells it from one of a history that a restore lost."""
    name = f"{hook.id} {cursor.seq} {cursor.end} {cursor.cut_at} {cursor.posted}"
    return blake2b(name.encode(), digest_size=14).hexdigest()


def _status_of(send: FinishedSend) -> str:
    if send.task is None:
        return "returned"
    return "failed" if send.failed else "cancelled" if send.cancelled else "sent"


async def body_of(
    event: Event, hook: Webhook, cursor: Cursor, account: Account, snapshot: Snapshot
) -> bytes:
    """Summaries are read now and never stored, so an event keeps no words of erased mail."""
    ids, epoch = snapshot.ids, snapshot.head.epoch
    fields: dict[str, object] = {"webhook_id": hook.id}
    if send := event.send:
        fields |= {
            "task": send.task,
            "id": send.copy,
            "scheduled_id": send.scheduled,
            "status": _status_of(send),
            "recipients": {"sent": send.sent, "failed": send.failed, "cancelled": send.cancelled},
        }
    elif event.messages:
        fields["ids"] = [ids.message(number) for number in event.messages]
        if hook.summaries:
            records = (await snapshot.records(event.messages)).values()
            fields["messages"] = [
                orjson.Fragment(summary_json(ids, one)) for one in records if not one.state.deleted
            ]
    else:
        fields["since"] = str(AccountState(epoch, cursor.seq))
        fields["state"] = str(AccountState(epoch, cursor.end))
    return event_body(event.type, cursor.cut_at, account, **fields)
