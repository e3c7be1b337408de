"""Header fields as properties, in each of their forms (RFC 8621 sections 4.1.2 and 4.1.3)."""

import re
import unicodedata
from collections.abc import Callable
from typing import Any, NamedTuple

from mailstore.jmap.errors import Json
from mailstore.mime.addresses import parse_addresses, parse_groups
from mailstore.mime.dates import parse_moment
from mailstore.mime.encoded_words import decode_words
from mailstore.mime.fields import MAX_FIELD_BYTES, MAX_FIELDS, decode_raw
from mailstore.mime.message import Address
from mailstore.mime.parse import message_ids

_PROPERTY = re.compile(r"header:([!-9;-~]{1,900})(?::as([A-Za-z]+))?(:all)?")
_FIELD = re.compile(rb"^([!-9;-~]++)[ \t]*+:(.*+(?>\n[ \t].*+)*+)", re.MULTILINE)
_FOLD = re.compile(r"\r?\n[ \t]")
_URL = re.compile(r"<([^<>]++)>")

_OF_ADDRESSES = "from sender reply-to to cc bcc"
_RESENT = " ".join(f"resent-{name}" for name in _OF_ADDRESSES.split())
# The forms, besides Raw, of the fields that RFC 5322 and RFC 2369 define. Any other has them all.
_FORMS_OF = {
    name: forms
    for names, forms in {
        "subject comments keywords list-id": {"Text"},
        f"{_OF_ADDRESSES} {_RESENT}": {"Addresses", "GroupedAddresses"},
        "message-id in-reply-to references resent-message-id": {"MessageIds"},
        "date resent-date": {"Date"},
        "list-help list-unsubscribe list-subscribe list-post list-owner list-archive": {"URLs"},
        "received return-path": set(),
    }.items()
    for name in names.split()
}


class HeaderProperty(NamedTuple):
    name: str  # of the field, as the client spelled it
    form: str = "Raw"
    is_all: bool = False


CONVENIENT = {
    "messageId": HeaderProperty("Message-ID", "MessageIds"),
    "inReplyTo": HeaderProperty("In-Reply-To", "MessageIds"),
    "references": HeaderProperty("References", "MessageIds"),
    "sender": HeaderProperty("Sender", "Addresses"),
    "from": HeaderProperty("From", "Addresses"),
    "to": HeaderProperty("To", "Addresses"),
    "cc": HeaderProperty("Cc", "Addresses"),
    "bcc": HeaderProperty("Bcc", "Addresses"),
    "replyTo": HeaderProperty("Reply-To", "Addresses"),
    "subject": HeaderProperty("Subject", "Text"),
    "sentAt": HeaderProperty("Date", "Date"),
}


def header_property(text: str) -> HeaderProperty | None:
    """None unless it is `header:NAME`, in a form that the field may have."""
    if (found := _PROPERTY.fullmatch(text)) is None:
        return None
    name, form = found[1], found[2] or "Raw"
    is_allowed = form == "Raw" or form in _FORMS_OF.get(name.lower(), _READERS)
    return HeaderProperty(name, form, bool(found[3])) if is_allowed else None


class Header:
    def __init__(self, text: bytes, charset: str | None = None) -> None:
        found = _FIELD.findall(text.replace(b"\0", b""))[:MAX_FIELDS]
        self._fields = [(name.decode(), value.removesuffix(b"\r")) for name, value in found]
        self._charset = charset

    def listed(self) -> list[Json]:
        return [{"name": name, "value": self._read(it, "Raw")} for name, it in self._fields]

    def value(self, wanted: HeaderProperty) -> Any:
        name = wanted.name.lower()
        values = [value for each, value in self._fields if each.lower() == name]
        if wanted.is_all:
            return [self._read(value, wanted.form) for value in values]
        return self._read(values[-1], wanted.form) if values else None

    def _read(self, value: bytes, form: str) -> Any:
        if form == "Raw":
            return value.decode(errors="replace")
        unfolded = _FOLD.sub(" ", value[:MAX_FIELD_BYTES].decode("latin-1")).strip(" \t")
        return _READERS[form](decode_raw(unfolded, self._charset))


def _normal(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def _addresses(addresses: tuple[Address, ...]) -> list[Json]:
    return [{"name": it.name and _normal(it.name), "email": it.email} for it in addresses]


def _date(value: str) -> str | None:
    moment = parse_moment(value)
    return moment.isoformat(timespec="seconds").replace("+00:00", "Z") if moment else None


_READERS: dict[str, Callable[[str], Any]] = {
    "Text": lambda value: _normal(decode_words(value).strip()),
    "Addresses": lambda value: _addresses(parse_addresses(value)),
    "GroupedAddresses": lambda value: [
        {"name": name, "addresses": _addresses(members)} for name, members in parse_groups(value)
    ],
    "MessageIds": lambda value: list(message_ids(value)) or None,
    "Date": _date,
    "URLs": lambda value: ["".join(url.split()) for url in _URL.findall(value)] or None,
}
