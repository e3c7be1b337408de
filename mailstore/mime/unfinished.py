"""What a draft still lacks: a recipient that is no address yet, or a file that was not uploaded.

Each is a header field of the draft's message, so it is saved and replaced with all the rest.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal, get_args

from mailstore.errors import InvalidRequest
from mailstore.mime.compose_fields import wire_address
from mailstore.mime.message import Address, Mail

Field = Literal["to", "cc", "bcc", "attachments"]

_FIELDS: dict[str, Field] = {f"X-Unfinished-{name.title()}": name for name in get_args(Field)}
_HEADERS = {field: header for header, field in _FIELDS.items()}
FIELD_NAMES = frozenset(map(str.lower, _FIELDS))


@dataclass(frozen=True, slots=True)
class Unfinished:
    field: Field
    text: str  # what was typed, or the file's name


def unfinished_in(mail: Mail) -> list[Unfinished]:
    return [Unfinished(_FIELDS[name], text) for name, text in mail.headers if name in _FIELDS]


def headers_for(entries: Iterable[Unfinished]) -> tuple[tuple[str, str], ...]:
    return tuple((_HEADERS[one.field], one.text) for one in entries)


def with_non_addresses_apart(draft: Mail) -> Mail:
    """A mail app saves a half-typed recipient among the others, where a save here refuses it."""
    fields: dict[Field, tuple[Address, ...]] = {"to": draft.to, "cc": draft.cc, "bcc": draft.bcc}
    typed = [
        Unfinished(field, one.email or one.name or "")
        for field, entries in fields.items()
        for one in entries
        if not _is_address(one)
    ]
    to, cc, bcc = (tuple(filter(_is_address, entries)) for entries in fields.values())
    return replace(draft, to=to, cc=cc, bcc=bcc, headers=(*draft.headers, *headers_for(typed)))


def _is_address(entry: Address) -> bool:
    try:
        return bool(wire_address(entry.email))
    except InvalidRequest:
        return False
