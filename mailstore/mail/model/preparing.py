"""A message made ready for a commit. This is pure CPU, so another thread or process can do it."""

from collections.abc import Sequence
from hashlib import blake2b

from msgspec import Struct

from mailstore.errors import InvalidRequest, TooLarge
from mailstore.mail.model import chunks, outlines
from mailstore.mail.model.derived import Derived, derive
from mailstore.mail.model.links import Links
from mailstore.mail.model.values import MAX_MESSAGE_BYTES
from mailstore.mime.message import Mail
from mailstore.mime.parse import parse

# Years 2 to 9998, which every time zone can show.
EARLIEST, LATEST = -62_104_060_800, 253_370_764_799


class PreparedMessage(Struct, frozen=True, gc=False):
    summary: bytes
    received_at: int
    size: int
    crlf_size: int
    sender: bytes
    recipient: bytes
    subject: bytes
    links: Links
    digest: bytes  # of the raw bytes
    body: bytes  # its compressed chunks, end to end
    chunk_sizes: tuple[int, ...]
    outline: bytes  # encoded
    is_summary_whole: bool


def prepare(
    raw: bytes, mail: Mail, *, received_at: int, draft_id: str | None = None
) -> PreparedMessage:
    return prepare_many([raw], [mail], [received_at], draft_id)[0]


def prepare_many(
    raws: Sequence[bytes], mails: Sequence[Mail], times: Sequence[int], draft_id: str | None = None
) -> list[PreparedMessage]:
    """Takes each step for all of them in turn, so that its code stays in the CPU's cache."""
    if any(len(raw) > MAX_MESSAGE_BYTES for raw in raws):
        raise TooLarge(f"A message may have at most {MAX_MESSAGE_BYTES >> 20} MiB.")
    times = [min(max(time, EARLIEST), LATEST) for time in times]
    derived = [
        derive(mail, received_at=time, size=len(raw), draft_id=draft_id)
        for raw, mail, time in zip(raws, mails, times, strict=True)
    ]
    outlined = list(map(outlines.outline_of, raws))
    compressed = list(map(chunks.compress, raws))
    return list(map(_assembled, raws, times, derived, outlined, compressed))


def _assembled(
    raw: bytes,
    received_at: int,
    derived: Derived,
    outline: outlines.Outline,
    compressed: Sequence[bytes],
) -> PreparedMessage:
    return PreparedMessage(
        summary=derived.summary,
        received_at=received_at,
        size=len(raw),
        crlf_size=outline.root.end,
        sender=derived.sender,
        recipient=derived.recipient,
        subject=derived.subject,
        links=derived.links,
        digest=digest_of(raw),
        body=b"".join(compressed),
        chunk_sizes=tuple(map(len, compressed)),
        outline=outlines.encode(outline),
        is_summary_whole=derived.is_summary_whole,
    )


def digest_of(raw: bytes) -> bytes:
    return blake2b(raw, digest_size=16).digest()


def prepare_raw(raw: bytes, *, received_at: int) -> PreparedMessage:
    if not raw:
        raise InvalidRequest("The message is empty.")
    return prepare(raw, parse(raw), received_at=received_at)
