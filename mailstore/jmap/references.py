"""Arguments that are taken from earlier responses (RFC 8620 section 3.7)."""

import re
from collections.abc import Sequence
from typing import Any

import msgspec
import orjson

from mailstore.jmap.errors import Json, MethodError, invalid_arguments
from mailstore.jmap.limits import MAX_REQUEST_BYTES
from mailstore.jmap.values import Shape

Invocation = tuple[str, Json, str]

_INDEX = re.compile(r"0|[1-9][0-9]{0,9}")
_MAX_REFERENCES = 20  # of one call, which is more than any method has arguments


class _Reference(Shape):
    result_of: str
    name: str
    path: str


def resolved(arguments: Json, responses: Sequence[Invocation]) -> Json:
    """What they bring counts as sent, or a few calls could multiply each other's size."""
    found, size = {}, 0
    for key in (named := [key for key in arguments if key.startswith("#")]):
        if key[1:] in arguments or len(named) > _MAX_REFERENCES:
            raise invalid_arguments(f"{key[1:80]} is given twice, or among too many references.")
        found[key[1:]] = value = _looked_up(arguments[key], responses)
        if (size := size + len(orjson.dumps(value))) > MAX_REQUEST_BYTES:
            raise MethodError("requestTooLarge", "The references stand for too much.")
    return {key: value for key, value in arguments.items() if not key.startswith("#")} | found


def tokens_of(pointer: str) -> list[str]:
    """RFC 6901, less the first slash."""
    return [each.replace("~1", "/").replace("~0", "~") for each in pointer.split("/")]


def _looked_up(given: object, responses: Sequence[Invocation]) -> Any:
    try:
        reference = msgspec.convert(given, _Reference)
    except msgspec.ValidationError:
        raise _invalid("A reference has resultOf, name and path.") from None
    name, value, _ = next((r for r in responses if r[2] == reference.result_of), ("", {}, ""))
    if name != reference.name or not name:
        raise _invalid("No earlier response has that id and that name.")
    before, *path = tokens_of(reference.path)
    if before:
        raise _invalid("A path begins with a slash.")
    return _at(value, path)


def _at(value: Any, path: list[str]) -> Any:
    for depth, token in enumerate(path):
        if isinstance(value, list | tuple) and token == "*":
            each = (_at(item, path[depth + 1 :]) for item in value)
            return [one for some in each for one in (some if isinstance(some, list) else [some])]
        if isinstance(value, list | tuple) and _INDEX.fullmatch(token) and int(token) < len(value):
            value = value[int(token)]
        elif isinstance(value, dict) and token in value:
            value = value[token]
        else:
            raise _invalid(f"The response has nothing at {token[:80]!r}.")
    return value


def _invalid(description: str) -> MethodError:
    return MethodError("invalidResultReference", description)
