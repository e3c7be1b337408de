"""A file's name from its type, and its type from its name."""

import mimetypes
import re

from mailstore.mime.message import Attachment

UNKNOWN = "application/octet-stream"

_MAX_NAME_LENGTH = 255
# Controls, and the marks that would let "photo<RLO>gnp.exe" pass for "photoexe.png".
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_NOT_IN_NAMES = re.compile(r'[/\\:*?"<>|]')
_OFFICE = "application/vnd.openxmlformats-officedocument"
_OPEN_DOCUMENT = "application/vnd.oasis.opendocument"
# Where Python's table has none, or another than people expect. An extension has its first type.
_EXTENSIONS = {
    "text/calendar": ".ics",
    "application/ics": ".ics",
    "text/vcard": ".vcf",
    "text/directory": ".vcf",
    "text/plain": ".txt",
    "text/enriched": ".txt",
    "text/richtext": ".txt",
    "text/rfc822-headers": ".txt",
    "application/rtf": ".rtf",
    "text/rtf": ".rtf",
    "message/rfc822": ".eml",
    "message/global": ".eml",
    "image/jpeg": ".jpg",
    "image/jpg": ".jpg",
    "image/pjpeg": ".jpg",
    "image/webp": ".webp",
    "audio/ogg": ".ogg",
    "audio/wav": ".wav",
    "audio/mp4": ".m4a",
    "audio/amr": ".amr",
    "application/xml": ".xml",
    "application/gzip": ".gz",
    "application/zip": ".zip",
    "application/x-zip-compressed": ".zip",
    "application/pkcs7-mime": ".p7m",
    "application/x-pkcs7-mime": ".p7m",
    "application/pkcs7-signature": ".p7s",
    "application/pgp-signature": ".asc",
    "application/pgp-keys": ".asc",
    f"{_OFFICE}.wordprocessingml.document": ".docx",
    f"{_OFFICE}.spreadsheetml.sheet": ".xlsx",
    f"{_OFFICE}.presentationml.presentation": ".pptx",
    f"{_OPEN_DOCUMENT}.text": ".odt",
    f"{_OPEN_DOCUMENT}.spreadsheet": ".ods",
    f"{_OPEN_DOCUMENT}.presentation": ".odp",
}
_TYPES = {extension: media_type for media_type, extension in reversed(_EXTENSIONS.items())}
_BEGINNINGS = {
    b"%PDF-": ".pdf",
    b"\x89PNG": ".png",
    b"\xff\xd8\xff": ".jpg",
    b"GIF8": ".gif",
    b"PK\x03\x04": ".zip",
    b"BEGIN:VCALENDAR": ".ics",
    b"-----BEGIN PGP": ".asc",
}
_PYTHON = mimetypes.MimeTypes()  # without the host's own table, so that all servers agree


def clean_name(name: str) -> str | None:
    """A name is never a path (RFC 2183 section 2.3)."""
    name = _UNPRINTABLE.sub("", name).replace("\\", "/").rpartition("/")[2].strip()
    return name[-_MAX_NAME_LENGTH:] if name.strip(".") else None


def type_for(name: str | None) -> str:
    extension = "." + (name or "").rpartition(".")[2].lower()
    return _TYPES.get(extension) or _PYTHON.types_map[True].get(extension, UNKNOWN)


def download_name(file: Attachment) -> str:
    if file.name:
        return file.name
    extension = _extension(file)
    subject = clean_name(_NOT_IN_NAMES.sub("_", file.message.subject[:100])) if file.message else ""
    return (
        subject or {".ics": "invite", ".eml": "message"}.get(extension, "attachment")
    ) + extension


def _extension(file: Attachment) -> str:
    kind = file.content_type
    if kind != UNKNOWN and (known := _EXTENSIONS.get(kind) or _PYTHON.guess_extension(kind)):
        return known
    for beginning, extension in _BEGINNINGS.items():
        if file.content.startswith(beginning):
            return extension
    return ".txt" if kind.startswith(("text/", "message/")) else ".bin"
