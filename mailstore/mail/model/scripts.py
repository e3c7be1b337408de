"""Edits to an account's Sieve scripts. Each gives new filters, or refuses."""

import re

from msgspec.structs import replace

from mailstore.errors import Conflict, InvalidRequest, NotFound
from mailstore.mail.model.filters import Filters, Script

MAX_SCRIPTS = 64
MAX_NAME = 128  # characters (RFC 5804 section 1.6)

_NOT_IN_A_NAME = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")


class TooMany(Conflict):
    pass


class IsActive(Conflict):
    pass


class NameTaken(Conflict):
    pass


def find(filters: Filters, name: str) -> Script:
    if (script := filters.script(name)) is None:
        raise NotFound("There is no such script.")
    return script


def put(filters: Filters, script: Script) -> Filters:
    _check_name(script.name)
    others = [each for each in filters.scripts if each.name != script.name]
    if len(others) >= MAX_SCRIPTS:
        raise TooMany(f"An account may have {MAX_SCRIPTS} scripts.")
    return replace(filters, scripts=tuple(sorted([*others, script], key=lambda each: each.name)))


def delete(filters: Filters, name: str) -> Filters:
    script = find(filters, name)
    if name == filters.active:
        raise IsActive("The active script cannot be deleted. Deactivate it first.")
    return replace(filters, scripts=tuple(each for each in filters.scripts if each is not script))


def rename(filters: Filters, old: str, new: str) -> Filters:
    """An active script stays active."""
    script = find(filters, old)
    if filters.script(new):
        raise NameTaken("There is a script of that name already.")
    renamed = put(delete(activate(filters, None), old), Script(new, script.source))
    return activate(renamed, new if filters.active == old else filters.active)


def activate(filters: Filters, name: str | None) -> Filters:
    """With None, no script runs."""
    return replace(filters, active=None if name is None else find(filters, name).name)


def _check_name(name: str) -> None:
    if not 0 < len(name) <= MAX_NAME or _NOT_IN_A_NAME.search(name):
        raise InvalidRequest(
            f"A script's name has 1 to {MAX_NAME} characters, and no control characters."
        )
