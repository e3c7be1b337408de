"""What is stored of a message, and could be made again from its bytes."""

from msgspec import Struct
from msgspec.structs import replace

from mailstore.mail.model.links import Links, links_of
from mailstore.mail.model.orders import sort_text
from mailstore.mail.model.summaries import fixed_summary, is_whole, summary_of
from mailstore.mail.model.values import FixedFields, MessageRecord
from mailstore.mime.message import Address, Mail
from mailstore.mime.subjects import base_subject

# Raise it when the same bytes come to give another summary, sort key, link or rendering. Stored
# mail is then derived again. If sort keys or text change, raise the search index's version too.
VERSION = 1


class Derived(Struct, frozen=True, gc=False):
    summary: bytes
    sender: bytes
    recipient: bytes
    subject: bytes
    links: Links
    is_summary_whole: bool


def derive(mail: Mail, *, received_at: int, size: int, draft_id: str | None) -> Derived:
    subject = base_subject(mail.subject)
    return Derived(
        summary=fixed_summary(mail, received_at=received_at, size=size, draft_id=draft_id),
        sender=_sort_name(mail.sender),
        recipient=_sort_name(mail.to[0] if mail.to else None),
        subject=sort_text(subject),
        links=links_of(mail, subject),
        is_summary_whole=is_whole(mail),
    )


def is_outdated(fixed: FixedFields) -> bool:
    return fixed.version < VERSION


def derive_again(record: MessageRecord, mail: Mail) -> Derived:
    fixed, draft_id = record.fixed, summary_of(record.summary).draft_id
    return derive(mail, received_at=fixed.received_at, size=fixed.size, draft_id=draft_id)


def renewed(record: MessageRecord, new: Derived) -> MessageRecord:
    keys = {"sender": new.sender, "recipient": new.recipient, "subject": new.subject}
    fixed = replace(record.fixed, **keys, version=VERSION, is_summary_whole=new.is_summary_whole)
    return replace(record, summary=new.summary, fixed=fixed)


def up_to_date(record: MessageRecord, mail: Mail) -> MessageRecord:
    """The record as it is or will be, for what must not change when it is derived again."""
    return renewed(record, derive_again(record, mail)) if is_outdated(record.fixed) else record


def _sort_name(address: Address | None) -> bytes:
    return sort_text(address.name or address.email) if address else b""
