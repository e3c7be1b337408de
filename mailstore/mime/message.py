"""What a message says, once it has been read.

Times are whole seconds since 1970. No string holds a NUL or a lone surrogate.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from email.utils import formatdate

from mailstore.mime.html_text import MAX_HTML_READ, text_from_html, without_embedded_data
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
    method: str | None = field(default=None, compare=False)  # of a calendar (RFC 6047)
    message: "Mail | None" = field(default=None, compare=False, repr=False)  # if it is one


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
    thread_index: str = ""  # Outlook's, as written
    sent_at: int | None = None  # from Date
    received_at: int | None = None  # from the newest Received header
    headers: tuple[tuple[str, str], ...] = ()  # in order, unfolded and decoded
    # The same with their encoded words, which may hide punctuation until a field is taken apart.
    written_headers: tuple[tuple[str, str], ...] = field(default=(), compare=False, repr=False)
    text: str = ""  # made from the HTML if there is no plain text
    html: str | None = None  # not yet sanitised
    attachments: tuple[Attachment, ...] = ()
    has_attachments: bool = False  # inline images do not count
    # Whether `html` is an alternative to `text`, and so may say something else.
    has_two_versions: bool = field(default=False, compare=False, repr=False)
    is_encrypted: bool = False
    packed: "Mail | None" = field(default=None, compare=False, repr=False)  # see `as_written`

    @property
    def as_written(self) -> "Mail":
        """With its parts as they were sent, and none of them opened: a draft is edited so."""
        return self.packed or self

    def without_body(self) -> "Mail":
        return replace(self, text="", html=None, attachments=(), packed=None)

    def attachment(self, id: str) -> Attachment | None:
        """Also one that is not listed, such as a signature, or winmail.dat itself."""
        for file in (*self.attachments, *self.as_written.attachments):
            if file.id == id:
                return file
            if file.message and id.startswith(f"{file.id}."):
                return file.message.attachment(id)
        return None

    @property
    def preview(self) -> str:
        return preview(self.text)

    def written_header(self, name: str) -> str:
        """The first field with that name, which is given in lower case."""
        return next((value for key, value in self.written_headers if key.lower() == name), "")

    def every_attachment(self) -> Iterator[Attachment]:
        """With those of attached messages."""
        for attachment in self.attachments:
            yield attachment
            if attachment.message:
                yield from attachment.message.every_attachment()

    def further_texts(self) -> Iterator[str]:
        """What a reader can see besides `text`: the HTML's words, and attached messages."""
        allowance = MAX_HTML_READ
        for mail in (self, *(one.message for one in self.every_attachment() if one.message)):
            if mail is not self:
                yield mail.heading
                yield mail.text
            if mail.html and mail.has_two_versions and allowance:
                html = mail.html
                html = without_embedded_data(html)[:allowance] if len(html) > allowance else html
                allowance -= len(html)
                yield text_from_html(html)

    @property
    def heading(self) -> str:
        """The lines that stand above it where it is shown inside another message."""
        described = {
            "From": _names([self.sender] if self.sender else []),
            "Date": formatdate(self.sent_at, usegmt=True) if self.sent_at is not None else "",
            "Subject": self.subject,
            "To": _names(self.to),
            "Cc": _names(self.cc),
        }
        return "".join(f"{name}: {value}\n" for name, value in described.items() if value)


def _names(addresses: Iterable[Address]) -> str:
    return ", ".join(f"{one.name} <{one.email}>" if one.name else one.email for one in addresses)
