"""What a message says, once it has been read.

Times are whole seconds since 1970. No string holds a NUL or a lone surrogate.
"""

from dataclasses import dataclass, field

from mailstore.mime.preview import preview


@dataclass(frozen=True, slots=True)
class Address:
    name: str | None
    email: str


@dataclass(frozen=True, slots=True)
class Attachment:
    id: str  # the same at every reading of the same bytes, and safe in a URL
    name: str | None
    content_type: str  # type/subtype in lower case, without parameters
    cid: str | None  # without angle brackets
    inline: bool  # shown as part of the HTML body
    content: bytes
    charset: str | None = field(default=None, compare=False)  # as its Content-Type says


@dataclass(frozen=True, slots=True)
class Mail:
    subject: str = ""
    sender: Address | None = None
    to: tuple[Address, ...] = ()
    cc: tuple[Address, ...] = ()
    bcc: tuple[Address, ...] = ()
    reply_to: tuple[Address, ...] = ()
    message_id: str | None = None  # ids are without angle brackets
    in_reply_to: tuple[str, ...] = ()
    references: tuple[str, ...] = ()
    sent_at: int | None = None  # from Date
    received_at: int | None = None  # from the newest Received header
    headers: tuple[tuple[str, str], ...] = ()  # in order, unfolded and decoded
    # The same with their encoded words, which may hide punctuation until a field is taken apart.
    written_headers: tuple[tuple[str, str], ...] = field(default=(), compare=False, repr=False)
    text: str = ""  # made from the HTML if there is no plain text
    html: str | None = None  # not yet sanitised
    attachments: tuple[Attachment, ...] = ()
    has_attachments: bool = False  # inline images do not count

    @property
    def preview(self) -> str:
        return preview(self.text)
