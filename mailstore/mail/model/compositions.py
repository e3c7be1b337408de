"""What someone writes, and what comes of saving or sending it."""

from dataclasses import dataclass

from msgspec import Struct

from mailstore.mime.custom_headers import Header
from mailstore.mime.message import Address
from mailstore.mime.unfinished import Unfinished


@dataclass(frozen=True, slots=True, kw_only=True)
class FileRef:
    """An upload, an attachment of a message, or a whole message."""

    upload_id: str | None = None
    source_id: str = ""
    attachment_id: str = ""  # empty for the whole of the source
    name: str | None = None  # in place of its own
    cid: str | None = None  # makes it an image that the HTML shows


@dataclass(frozen=True, slots=True, kw_only=True)
class Composition:
    """None is a field left out, which a reply, a forward or a draft's last version fills in."""

    sender: Address | None = None
    to: tuple[Address, ...] | None = None
    cc: tuple[Address, ...] = ()
    bcc: tuple[Address, ...] = ()
    reply_to: tuple[Address, ...] | None = None
    headers: tuple[Header, ...] | None = None
    subject: str | None = None
    text: str | None = None
    html: str | None = None
    derive_text: bool = False  # whether `text` is made from `html`
    comment: str | None = None  # above the original, in a forward that leaves its body out
    reply_to_id: str | None = None
    forward_id: str | None = None
    files: tuple[FileRef, ...] | None = None
    unfinished: tuple[Unfinished, ...] = ()


class DraftFile(Struct, frozen=True):
    """A file of a saved draft, in the terms that attach it again."""

    source_id: str
    attachment_id: str
    name: str | None
    content_type: str
    size: int
    cid: str | None
    digest: str = ""  # of its content; empty in an answer that 0.1.0 stored for a repeat


class DraftVersion(Struct, frozen=True):
    id: str
    version: str  # the id of its message
    summary: bytes
    attachments: list[DraftFile]


class SentMessage(Struct, frozen=True):
    id: str
    thread_id: str
    message_id: str
    task: str


class ScheduledMessage(Struct, frozen=True):
    id: str
    thread_id: str
    message_id: str
    draft_id: str  # of the draft that it becomes if it is cancelled
    send_at: str


class ReturnedDraft(Struct, frozen=True):
    """What is left of a send that was cancelled."""

    id: str  # of its message
    draft_id: str
