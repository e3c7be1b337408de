"""The method get (RFC 8620 section 5.1)."""

from collections.abc import Collection, Mapping, Sized

from mailstore.jmap.call import Call
from mailstore.jmap.errors import Json, MethodError, invalid_arguments
from mailstore.jmap.limits import MAX_OBJECTS, MAX_PROPERTIES
from mailstore.jmap.values import Shape, only


class Get(Shape):
    ids: list[str] | None = None
    properties: list[str] | None = None

    def wanted_ids(self, call: Call) -> list[str] | None:
        if self.ids is None:
            return None
        require_few(self.ids)
        return list(dict.fromkeys(map(call.real_id, self.ids)))

    def wanted_properties(self, known: Collection[str]) -> list[str]:
        if self.properties is None:
            return list(known)
        if unknown := [name for name in self.properties if name not in known]:
            raise unknown_property(unknown[0])
        return ["id", *distinct_properties(self.properties)]


def require_few(things: Sized) -> None:
    if len(things) > MAX_OBJECTS:
        raise MethodError("requestTooLarge", f"A call may concern {MAX_OBJECTS} objects.")


def distinct_properties(names: list[str]) -> list[str]:
    if len(names) > MAX_PROPERTIES:
        raise invalid_arguments(f"A call may ask for {MAX_PROPERTIES} properties.")
    return list(dict.fromkeys(names))


def unknown_property(name: str) -> MethodError:
    return invalid_arguments(f"There is no property {name[:80]!r}.")


def response(ids: list[str] | None, found: Mapping[str, Json], state: str) -> Json:
    ids = list(found) if ids is None else ids
    return {
        "state": state,
        "list": [found[id] for id in ids if id in found],
        "notFound": [id for id in ids if id not in found],
    }


def from_all(
    call: Call, get: Get, known: Collection[str], every: Mapping[str, Json], state: str
) -> Json:
    """For a type whose objects are all read at once. A client may then ask for them all."""
    names = get.wanted_properties(known)
    return response(get.wanted_ids(call), {id: only(names, it) for id, it in every.items()}, state)
