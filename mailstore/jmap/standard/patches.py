"""A PatchObject (RFC 8620 section 5.3)."""

from collections.abc import Collection
from copy import deepcopy
from itertools import pairwise
from typing import Any

from mailstore.jmap.errors import Json, SetError, invalid_properties
from mailstore.jmap.references import tokens_of


def paths_of(patch: Json) -> list[tuple[list[str], Any]]:
    paths = sorted(map(tokens_of, patch))
    if any(later[: len(path)] == path for path, later in pairwise(paths)):
        raise invalid_patch("One path of the patch leads into another.")
    return [(tokens_of(pointer), value) for pointer, value in patch.items()]


def changes_in(patch: Json, old: Json, settable: Collection[str]) -> Json:
    """The properties that it names, as they would be. Only those that are `settable` may differ."""
    new: Json = {}
    for (name, *inner), value in paths_of(patch):
        if name not in old:
            raise invalid_properties("There is no such property.", name)
        if not inner:
            new[name] = value
            continue
        holder = new.setdefault(name, deepcopy(old[name]))
        for token in inner[:-1]:
            holder = holder.get(token) if isinstance(holder, dict) else None
        if not isinstance(holder, dict):
            raise invalid_patch("A path of the patch leads into what is no object.")
        if value is None:
            holder.pop(inner[-1], None)
        else:
            holder[inner[-1]] = value
    if fixed := [name for name in new if name not in settable and new[name] != old[name]]:
        raise invalid_properties("That cannot be changed.", *fixed)
    return {name: value for name, value in new.items() if name in settable}


def invalid_patch(description: str) -> SetError:
    return SetError("invalidPatch", description)
