"""The methods query and queryChanges (RFC 8620 sections 5.5 and 5.6)."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from itertools import count
from typing import Any, Literal, TypeVar

import msgspec

from mailstore.jmap.call import Call
from mailstore.jmap.errors import Json, MethodError
from mailstore.jmap.limits import MAX_COMPARATORS, MAX_CONDITIONS
from mailstore.jmap.values import Int, Shape, UnsignedInt, arguments_as
from mailstore.service.mirroring.finding import casemap

T = TypeVar("T")

COLLATION = "i;unicode-casemap"

Operator = Literal["AND", "OR", "NOT"]
Test = Callable[[Json], bool]
# By its name, the type of a condition's value, and whether an object meets it.
Conditions = Mapping[str, tuple[Any, Callable[[Json, Any], bool]]]


class Comparator(msgspec.Struct, rename="camel"):
    property: str
    is_ascending: bool = True
    collation: str | None = None
    keyword: str | None = None


class Selection(Shape):
    filter: Json | None = None
    sort: list[Comparator] | None = None
    calculate_total: bool = False

    def comparators(self, known: Collection[str]) -> list[Comparator]:
        sort = self.sort or []
        if len(sort) > MAX_COMPARATORS or any(
            each.property not in known or each.collation not in (None, COLLATION) for each in sort
        ):
            raise MethodError("unsupportedSort", f"These can be sorted by: {', '.join(known)}.")
        return sort


class Query(Selection):
    position: Int = 0
    anchor: str | None = None
    anchor_offset: Int = 0
    limit: UnsignedInt | None = None

    def response(self, ids: list[str], position: int, total: int, state: str) -> Json:
        page = {"queryState": state, "canCalculateChanges": True, "position": position, "ids": ids}
        return page | {"total": total} if self.calculate_total else page

    def page_of(self, call: Call, ids: list[str], state: str) -> Json:
        if self.anchor is None:
            first = self.position + len(ids) * (self.position < 0)
        elif (anchor := call.real_id(self.anchor)) in ids:
            first = ids.index(anchor) + self.anchor_offset
        else:
            raise MethodError("anchorNotFound", "The anchor is not among the results.")
        first = max(first, 0)
        return self.response(ids[first:][: self.limit], first, len(ids), state)


class QueryChanges(Selection):
    since_query_state: str = ""
    max_changes: UnsignedInt | None = None
    up_to_id: str | None = None  # which a server may pass over

    def response(
        self, removed: list[str], added: Iterable[tuple[int, str]], total: int, state: str
    ) -> Json:
        items = [{"id": id, "index": index} for index, id in added]
        if self.max_changes is not None and len(removed) + len(items) > self.max_changes:
            raise MethodError("tooManyChanges", "There are more changes than maxChanges.")
        states = {"oldQueryState": self.since_query_state, "newQueryState": state}
        changes = states | {"removed": removed, "added": items}
        return changes | {"total": total} if self.calculate_total else changes

    def among(self, ids: list[str], created: list[str], changed: list[str], state: str) -> Json:
        moved = {*created, *changed}
        added = ((index, id) for index, id in enumerate(ids) if id in moved)
        return self.response(changed, added, len(ids), state)


class _Combination(Shape):
    operator: Operator
    conditions: list[Json]


def fold(
    filter: Json | None,
    condition: Callable[[str, Any], T],
    combine: Callable[[Operator, list[T]], T],
) -> T:
    """What a filter comes to, given what each of its conditions and operators does."""
    counted = count(1)

    def require_room() -> None:
        if next(counted) > MAX_CONDITIONS:
            raise unsupported_filter(f"A filter may have {MAX_CONDITIONS} parts.")

    def of(node: Json) -> T:
        require_room()
        if "operator" in node:
            given = arguments_as(_Combination, node)
            return combine(given.operator, list(map(of, given.conditions)))
        parts = []
        for name, value in node.items():
            require_room()
            parts.append(condition(name, value))
        return combine("AND", parts)

    return of(filter or {})


def unsupported_filter(description: str) -> MethodError:
    return MethodError("unsupportedFilter", description)


def test_for(filter: Json | None, conditions: Conditions) -> Test:
    def condition(name: str, value: object) -> Test:
        if name not in conditions:
            raise unsupported_filter(f"There is no condition {name[:80]!r}.")
        shape, meets = conditions[name]
        wanted = arguments_as(shape, value)
        return lambda thing: meets(thing, wanted)

    def combine(operator: Operator, tests: list[Test]) -> Test:
        join = all if operator == "AND" else any
        return lambda thing: join(test(thing) for test in tests) != (operator == "NOT")

    return fold(filter, condition, combine)


def in_order(things: Iterable[Json], comparators: Sequence[Comparator]) -> list[Json]:
    def key(name: str) -> Callable[[Json], Any]:
        return lambda it: casemap(value) if isinstance(value := it[name], str) else value

    ordered = list(things)
    for each in reversed(comparators):
        ordered.sort(key=key(each.property), reverse=not each.is_ascending)
    return ordered


def name_holds(thing: Json, text: str) -> bool:
    return casemap(text) in casemap(thing["name"])
