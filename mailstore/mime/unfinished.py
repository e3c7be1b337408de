"""What a draft still lacks: a recipient that is no address yet, or a file that was not uploaded.

Each is a header field of the draft's message, so it is saved and replaced with all the rest.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, get_args

from mailstore.mime.message import Mail

Field = Literal["to", "cc", "bcc", "attachments"]

_FIELDS: dict[str, Field] = {f"X-Unfinished-{name.title()}": name for name in get_args(Field)}
_HEADERS = {field: header for header, field in _FIELDS.items()}


@dataclass(frozen=True, slots=True)
class Unfinished:
    field: Field
    text: str  # what was typed, or the file's name


def unfinished_in(mail: Mail) -> list[Unfinished]:
    return [Unfinished(_FIELDS[name], text) for name, text in mail.headers if name in _FIELDS]


def headers_for(entries: Iterable[Unfinished]) -> tuple[tuple[str, str], ...]:
    return tuple((_HEADERS[one.field], one.text) for one in entries)
