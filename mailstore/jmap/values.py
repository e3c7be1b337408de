"""From JSON to typed values, and back."""

import re
from collections.abc import Mapping
from datetime import datetime
from typing import Annotated, Any, TypeVar

import msgspec

from mailstore.jmap.errors import invalid_arguments, invalid_properties
from mailstore.mail.model.summaries import rfc3339

T = TypeVar("T")

Date = Annotated[datetime, msgspec.Meta(tz=True)]
Int = Annotated[int, msgspec.Meta(gt=-(2**53), lt=2**53)]
UnsignedInt = Annotated[int, msgspec.Meta(ge=0, lt=2**53)]

_NAMED = re.compile(r"at `\$\.(\w+)|field `([^`]{1,100})`")


class Shape(msgspec.Struct, rename="camel", forbid_unknown_fields=True, kw_only=True):
    """An object that a client sends."""


class EmailAddress(Shape):
    email: str
    name: str | None = None


def arguments_as(shape: type[T], given: object) -> T:
    try:
        return msgspec.convert(given, shape)
    except msgspec.ValidationError as error:
        raise invalid_arguments(f"{str(error)[:300]}.") from None


def properties_as(shape: type[T], given: object, *names: str) -> T:
    """`names` are those to blame, if the value is a property's."""
    try:
        return msgspec.convert(given, shape)
    except msgspec.ValidationError as error:
        found = [outer or inner for outer, inner in _NAMED.findall(str(error))]
        raise invalid_properties(f"{str(error)[:300]}.", *(names or found[-1:])) from None


def seconds(date: datetime | None) -> int | None:
    return int(date.timestamp()) if date else None


def utc_date(moment: int | None) -> str | None:
    return None if moment is None else rfc3339(moment)


def only(names: list[str], whole: Mapping[str, Any]) -> dict[str, Any]:
    return {name: whole[name] for name in names}
