"""Header fields from the properties that a client gives. Each value makes exactly one field."""

import re
from collections.abc import Callable
from email.utils import format_datetime
from typing import Any

from mailstore.jmap.email.headers import HeaderProperty
from mailstore.jmap.errors import invalid_properties
from mailstore.jmap.values import Date, EmailAddress, Shape, properties_as
from mailstore.mime import compose_fields as fields
from mailstore.mime.message import Address

_RAW = re.compile(r"(?>[^\0\r\n]++|\r\n(?=[ \t]++[^\s]))*+")
_URL = re.compile(r"[!-;=?-~]{1,900}")


class _Group(Shape):
    addresses: list[EmailAddress]
    name: str | None = None


def written(property: str, field: HeaderProperty, value: Any) -> str:
    shape, write = _WRITERS[field.form]
    values = properties_as(list, value, property) if field.is_all else [value]
    lines = [write(field.name, properties_as(shape, each, property)) for each in values]
    if None in lines:
        raise invalid_properties(f"That cannot be written in the form {field.form}.", property)
    return "".join(filter(None, lines))


def _addresses(given: list[EmailAddress]) -> list[Address]:
    return [Address(each.name, each.email) for each in given]


def _ids(name: str, ids: list[str]) -> str | None:
    return fields.id_field(name, ids) if all(map(fields.is_id, ids)) else None


def _urls(name: str, urls: list[str]) -> str | None:
    listed = ",\r\n".join(f" <{url}>" for url in urls)
    return f"{name}:{listed}\r\n" if all(map(_URL.fullmatch, urls)) else None


_WRITERS: dict[str, tuple[Any, Callable[[str, Any], str | None]]] = {
    "Raw": (str, lambda name, raw: f"{name}:{raw}\r\n" if _RAW.fullmatch(raw) else None),
    "Text": (str, fields.text_field),
    "Addresses": (
        list[EmailAddress],
        lambda name, given: fields.draft_address_field(name, [(None, _addresses(given))]),
    ),
    "GroupedAddresses": (
        list[_Group],
        lambda name, groups: fields.draft_address_field(
            name, [(each.name, _addresses(each.addresses)) for each in groups]
        ),
    ),
    "MessageIds": (list[str], _ids),
    "Date": (Date, lambda name, date: f"{name}: {format_datetime(date)}\r\n"),
    "URLs": (list[str], _urls),
}
