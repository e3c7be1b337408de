"""The standard methods for a type whose objects are few, and are all read at once."""

from collections.abc import Awaitable, Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from mailstore.errors import StateTooOld, StoreError
from mailstore.jmap.call import Call
from mailstore.jmap.errors import Json, not_found
from mailstore.jmap.standard import getting, querying
from mailstore.jmap.standard.changes import Changes, Since
from mailstore.jmap.standard.querying import Conditions, Query, QueryChanges, Selection
from mailstore.jmap.standard.setting import Outcome, Set
from mailstore.jmap.values import arguments_as
from mailstore.service.mirroring import states
from mailstore.service.mirroring.history import StateMismatch
from mailstore.service.mirroring.states import Fingerprint

T = TypeVar("T")


@dataclass(frozen=True)
class ShortList(Generic[T]):
    load: Callable[[Call], Awaitable[Mapping[str, T]]]  # by id, oldest first
    describe: Callable[[Call, T], Json]
    properties: Collection[str]
    conditions: Conditions = field(default_factory=dict)
    sorts: Mapping[str, str] = field(default_factory=dict)  # the property that each goes by

    async def get(self, call: Call, arguments: Json) -> Json:
        get, things = arguments_as(getting.Get, arguments), await self.load(call)
        described = self._described(call, things)
        return getting.from_all(call, get, self.properties, described, _state(things))

    async def changes(self, call: Call, arguments: Json) -> Json:
        since, things = arguments_as(Since, arguments), await self.load(call)
        created, updated = states.changes_since(since.since_state, things)
        if len(created) + len(updated) > (since.max_changes or len(things)):
            raise StateTooOld("There are more changes than maxChanges. Load the list afresh.")
        return Changes(since.since_state, _state(things), created=created, updated=updated).json

    async def query(self, call: Call, arguments: Json) -> Json:
        query, things = arguments_as(Query, arguments), await self.load(call)
        return query.page_of(call, self._selected(call, query, things), _state(things))

    async def query_changes(self, call: Call, arguments: Json) -> Json:
        query, things = arguments_as(QueryChanges, arguments), await self.load(call)
        created, updated = states.changes_since(query.since_query_state, things)
        return query.among(self._selected(call, query, things), created, updated, _state(things))

    async def set(
        self,
        call: Call,
        given: Set,
        create: Callable[[Json], Awaitable[Json]],
        update: Callable[[T, Json], Awaitable[None]],
        destroy: Callable[[T], Awaitable[None]],
    ) -> Json:
        things, outcome = await self.load(call), Outcome(call)
        before = after = _state(things)
        if given.if_in_state not in (None, before):
            raise StateMismatch

        async def present(id: str) -> T:
            if (found := (await self.load(call)).get(id)) is None:
                raise not_found()
            return found

        async def update_one(id: str, patch: Json) -> None:
            await update(await present(id), patch)

        async def destroy_one(id: str) -> None:
            await destroy(await present(id))

        await outcome.create_each(given.create, create)
        await outcome.update_each(given.updates(call), update_one)
        await outcome.destroy_each(given.destroys(call), destroy_one)
        is_alone = False  # see `Logged.states`
        with suppress(StoreError):
            after = _state(now := await self.load(call))
            changed = {id for id in {*things, *now} if things.get(id) != now.get(id)}
            is_alone = changed.issubset(outcome.written)
        return {"oldState": before if is_alone else None, "newState": after} | outcome.response()

    def _described(self, call: Call, things: Mapping[str, T]) -> dict[str, Json]:
        return {id: {"id": id} | self.describe(call, each) for id, each in things.items()}

    def _selected(self, call: Call, selection: Selection, things: Mapping[str, T]) -> list[str]:
        comparators = selection.comparators(self.sorts)
        for each in comparators:
            each.property = self.sorts[each.property]
        meets = querying.test_for(selection.filter, self.conditions)
        found = filter(meets, self._described(call, things).values())
        return [each["id"] for each in querying.in_order(found, comparators)]


def _state(things: Mapping[str, object]) -> str:
    return str(Fingerprint.of(things))
