"""List rows as JSON.

The part of a message's row that never changes is made once, on arrival, and stored as JSON, so a
page is put together without decoding it.
"""

import unicodedata
from datetime import UTC, datetime, timedelta
from typing import Any

import msgspec
import orjson

from mailstore.mail.model.ids import Ids
from mailstore.mail.model.values import (
    HIDDEN,
    Delivery,
    Member,
    MessageRecord,
    MessageState,
    Thread,
)
from mailstore.mime.addresses import parse_addresses
from mailstore.mime.encoded_words import decode_words
from mailstore.mime.message import Address, Mail

RECIPIENTS = 5
# Every field is cut, so that no record row is large whatever the mail holds.
SUBJECT_CHARACTERS = 1000
NAME_CHARACTERS = 200
EMAIL_CHARACTERS = 320

NO_SUMMARY = b"{}"

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SUMMARISED = ("from", "to", "subject")
_BOOLEAN = ("false", "true")


class Summary(msgspec.Struct, frozen=True, gc=False):
    """The fields of a stored summary that the store itself reads."""

    subject: str
    sender: Address | None = msgspec.field(name="from")
    preview: str
    has_attachments: bool
    draft_id: str | None = None
    sent_at: str | None = None


summary_of = msgspec.json.Decoder(Summary).decode


def rfc3339(seconds: int) -> str:
    return (_EPOCH + timedelta(seconds=seconds)).isoformat()[:-6] + "Z"


def address_json(address: Address) -> dict[str, str | None]:
    name = address.name[:NAME_CHARACTERS] if address.name else None
    return {"name": name, "email": address.email[:EMAIL_CHARACTERS]}


def fixed_summary(mail: Mail, *, received_at: int, size: int, draft_id: str | None) -> bytes:
    fields = {
        "subject": mail.subject[:SUBJECT_CHARACTERS],
        "from": mail.sender and address_json(mail.sender),
        "to": [address_json(address) for address in mail.to[:RECIPIENTS]],
        "sent_at": None if mail.sent_at is None else rfc3339(mail.sent_at),
        "received_at": rfc3339(received_at),
        "size": size,
        "preview": mail.preview,
        "has_attachments": mail.has_attachments,
    }
    if draft_id is not None:
        fields["draft_id"] = draft_id
    return orjson.dumps(fields)


def is_whole(mail: Mail) -> bool:
    """Whether the summary has all that From, To and Subject say, just as JMAP reads them."""
    named = [(name.lower(), value) for name, value in mail.written_headers if len(name) <= 7]
    fields = {name: value for name, value in named if name in _SUMMARISED}
    if sum(name in fields for name, _ in named) > len(fields) or "subject" not in fields:
        return False
    people = [*(authors := parse_addresses(fields.get("from", ""))), *mail.to]
    texts = [mail.subject, *(each.name or "" for each in people)]
    return (
        len(authors) == 1
        and (0 < len(mail.to) <= RECIPIENTS or "to" not in fields)
        and decode_words(fields["subject"]).strip() == mail.subject[:SUBJECT_CHARACTERS]
        and all(len(each.name or "") + len(each.email) <= NAME_CHARACTERS for each in people)
        and unicodedata.is_normalized("NFC", "\n".join(texts))
    )


def summary_json(ids: Ids, record: MessageRecord) -> bytes:
    """A message's whole summary. Ids need no escaping."""
    state = record.state
    tags = ",".join([f'"{ids.collection(tag)}"' for tag in state.tags]) if state.tags else ""
    changing = (
        f'{{"id":"{ids.message(record.number)}","thread_id":"{ids.thread(state.thread)}",'
        f'"folder":"{ids.collection(state.folder)}","tags":[{tags}],'
        f'"seen":{_BOOLEAN[state.seen]},"starred":{_BOOLEAN[state.starred]},'
        f'"answered":{_BOOLEAN[state.answered]},'
        f"{_delivery_field(state.delivery) if state.delivery else ''}"
        f"{_sent_by_field(state.sent_by) if state.sent_by else ''}"
        f"{_time_field(state) if state.timer or state.woke_at else ''}"
    ).encode()
    return changing[:-1] + b"}" if record.summary == NO_SUMMARY else changing + record.summary[1:]


def _sent_by_field(address: str) -> str:
    return f'"sent_by":{orjson.dumps(address).decode()},'


def _time_field(state: MessageState) -> str:
    return "".join(f'"{name}":"{time}",' for name, time in _times(state).items())


def _times(state: MessageState) -> dict[str, str]:
    """When it is to be sent or to wake, or when it woke. At most one of them."""
    if state.timer:
        name = "send_at" if state.timer.action == "send" else "snoozed_until"
        return {name: rfc3339(state.timer.at)}
    return {"woke_at": rfc3339(state.woke_at)} if state.woke_at else {}


def _delivery_field(delivery: Delivery) -> str:
    fields = {
        "status": delivery.unsent[0].status if delivery.unsent else "sent",
        "recipients": delivery.recipients,
        "sent": delivery.sent,
        "unsent": [msgspec.structs.asdict(one) for one in delivery.unsent],
    }
    return f'"delivery":{orjson.dumps(fields).decode()},'


def conversation(ids: Ids, thread: Thread, newest: MessageRecord) -> dict[str, Any]:
    """A thread's row in a list where `newest` is its newest message."""
    members = _counted(thread, newest.state.folder)
    senders = {m.sender[1].lower(): m.sender for m in members if m.sender}
    return {
        "id": ids.thread(thread.number),
        "subject": thread.subject,
        "participants": [{"name": name, "email": email} for name, email in senders.values()],
        "count": len(members),
        "unread": sum([not m.seen for m in members]),
        "starred": any(m.starred for m in members),
        "has_attachments": any(m.has_attachments for m in members),
        "folders": [ids.collection(c) for c in sorted({m.folder for m in members})],
        "tags": [ids.collection(c) for c in sorted({tag for m in members for tag in m.tags})],
        "received_at": rfc3339(newest.fixed.received_at),
        "preview": summary_of(newest.summary).preview,
        **_times(newest.state),
    }


def with_draft_id(summary: bytes, draft_id: str) -> bytes:
    return orjson.dumps(orjson.loads(summary) | {"draft_id": draft_id})


def without_draft_id(summary: bytes) -> bytes:
    fields = orjson.loads(summary)
    return orjson.dumps(fields) if fields.pop("draft_id", None) else summary


def _counted(thread: Thread, folder: int) -> list[Member]:
    members = [member for member in thread.members if not member.deleted]
    if folder in HIDDEN:
        return [member for member in members if member.folder == folder]
    return [member for member in members if member.folder not in HIDDEN]
