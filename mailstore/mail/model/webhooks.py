"""An account's webhooks. These are stored by the names of their fields."""

import time
from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import Literal

from msgspec import Struct

from mailstore.mail.model.values import ChangeSet, Delta

MAX_WEBHOOKS = 10

POSTING = "account_webhook"  # the kind of task whose payload is a webhook's id

OffReason = Literal["asked", "failing", "gone", "revoked"]


class EventType(StrEnum):
    """Their order gives their bits in the head, so a new one goes last."""

    DELIVERED = "mail.delivered"
    CHANGED = "mail.changed"
    SENT = "send.finished"


PUSH = "push"  # in place of a type: anything that a JMAP client would see
_BITS = {kind: 1 << place for place, kind in enumerate([PUSH, *EventType])}


class Cursor(Struct, frozen=True):
    """How far a webhook has been told of the change log."""

    seq: int = 0  # all up to this commit is posted
    # The commits up to `end` are being posted. It is fixed first, so a repeat is the same event.
    end: int = 0
    cut_at: int = 0
    posted: int = 0  # of the events of those commits
    failing_since: int = 0


class Push(Struct, frozen=True):
    """What makes a webhook one of JMAP's push subscriptions. It is off until it is verified."""

    device: str
    code: str
    expires_at: int
    types: tuple[str, ...] | None
    keys: tuple[bytes, bytes] | None  # the public key and the secret of RFC 8291


class Webhook(Struct, frozen=True, kw_only=True):
    id: str
    url: str
    events: tuple[EventType, ...]
    summaries: bool  # whether new mail is described, or only named
    key: bytes
    created_at: int
    token: str  # the id of the token in whose right it reads, and with which it ends
    owns_token: bool  # the token was made for it, and nobody has its secret
    off: OffReason | None = None
    task: str | None = None  # while it has something to post
    cursor: Cursor = Cursor()  # where that task begins
    push: Push | None = None  # then `token` names a credential of any kind

    @property
    def wanted(self) -> Sequence[str]:
        return (PUSH,) if self.push else self.events

    @property
    def has_expired(self) -> bool:
        return self.push is not None and self.push.expires_at <= time.time()


class Attempt(Struct, frozen=True):
    at: int
    event_id: str
    type: EventType
    milliseconds: int
    status: int | None  # of the answer
    error: str | None


def bits_of(kinds: Iterable[str]) -> int:
    return sum({_BITS[kind] for kind in kinds})


def types_in(change: ChangeSet) -> set[str]:
    """A change is what `/v1/changes` would show."""
    deltas = (change.listed or change.messages, change.threads, change.collections)
    happened: dict[str, bool] = {
        PUSH: bool(change.flagged) or change.folders != Delta() or change.touches_sending,
        EventType.DELIVERED: bool(change.delivered),
        EventType.CHANGED: any(delta != Delta() for delta in deltas),
        EventType.SENT: bool(change.sends),
    }
    return {kind for kind, did in happened.items() if did}
