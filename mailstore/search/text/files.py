"""Which attachments have text that can be searched."""

from collections.abc import Iterator

from mailstore.mime.charsets import decode
from mailstore.mime.html_text import MAX_HTML_READ, text_from_html
from mailstore.mime.message import Attachment, Mail

PLAIN_FORMATS = ("text", "html")  # these need no library, and so no child process

_BY_EXTENSION = {
    extension: format
    for format, extensions in {
        "pdf": "pdf",
        "word": "doc dot docx docm dotx",
        "excel": "xls xlsx xlsm xltx",
        "powerpoint": "ppt pps pptx pptm ppsx",
        "opendocument": "odt ods odp odg ott ots otp",
        "text": "txt text csv tsv md log json",
        "html": "htm html",
    }.items()
    for extension in extensions.split()
}
_OFFICE = "application/vnd.openxmlformats-officedocument"
_BY_TYPE = {
    "pdf": ("application/pdf", "application/x-pdf"),
    "word": ("application/msword", f"{_OFFICE}.wordprocessingml"),
    "excel": ("application/vnd.ms-excel", f"{_OFFICE}.spreadsheetml"),
    "powerpoint": ("application/vnd.ms-powerpoint", f"{_OFFICE}.presentationml"),
    "opendocument": ("application/vnd.oasis.opendocument",),
    "html": ("text/html",),
    "text": ("text/",),
}
# Text that is mostly markup, or that is meant for programs.
_NOT_PROSE = ("text/rtf", "text/calendar", "text/css", "text/rfc822-headers")


def documents_of(mail: Mail) -> Iterator[tuple[Attachment, str]]:
    """Each attachment that has text, with its format."""
    for attachment in mail.every_attachment():
        if attachment.content and not attachment.message and (format := _format_of(attachment)):
            yield attachment, format


def plain_text(attachment: Attachment, format: str, most_characters: int) -> str:
    if format == "html":
        text = text_from_html(decode(attachment.content[:MAX_HTML_READ], attachment.charset))
    else:
        text = decode(attachment.content[: 4 * most_characters], attachment.charset)
    return text[:most_characters]


def _format_of(attachment: Attachment) -> str | None:
    """The name counts first, since programs label files carelessly: a CSV as Excel, say."""
    _, dot, extension = (attachment.name or "").lower().rpartition(".")
    if dot and extension in _BY_EXTENSION:
        return _BY_EXTENSION[extension]
    if attachment.content_type in _NOT_PROSE:
        return None
    return next((f for f, t in _BY_TYPE.items() if attachment.content_type.startswith(t)), None)
