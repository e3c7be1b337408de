"""The method set (RFC 8620 section 5.3), in which each object succeeds or fails by itself."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from mailstore.accounts.model import Scope
from mailstore.errors import MailstoreError, OutcomeUnknown, StoreError
from mailstore.jmap import errors
from mailstore.jmap.call import Call
from mailstore.jmap.errors import Json, SetError
from mailstore.jmap.standard.getting import require_few
from mailstore.jmap.values import Shape
from mailstore.service import sync
from mailstore.service.mirroring import history
from mailstore.service.mirroring.history import Kind, StateMismatch, Step, Unchanged

_REFUSED = {"created": "notCreated", "updated": "notUpdated", "destroyed": "notDestroyed"}


class Set(Shape):
    if_in_state: str | None = None
    create: dict[str, Json] | None = None
    update: dict[str, Json] | None = None
    destroy: list[str] | None = None

    def __post_init__(self) -> None:
        require_few([*(self.create or ()), *(self.update or ()), *(self.destroy or ())])

    def updates(self, call: Call) -> dict[str, Json]:
        return {call.real_id(id): patch for id, patch in (self.update or {}).items()}

    def destroys(self, call: Call) -> list[str]:
        return list(dict.fromkeys(map(call.real_id, self.destroy or ())))


@dataclass(slots=True)
class Outcome:
    call: Call
    unchanged: Unchanged | None = None
    created: dict[str, Json] = field(default_factory=dict)
    updated: dict[str, Json | None] = field(default_factory=dict)
    destroyed: list[str] = field(default_factory=list)
    refused: dict[str, Json] = field(default_factory=lambda: {each: {} for each in _REFUSED})

    @property
    def written(self) -> list[str]:
        return [*(each["id"] for each in self.created.values()), *self.updated, *self.destroyed]

    @property
    def condition(self) -> Unchanged | None:
        """`ifInState`, which the commit of the first write must bear out."""
        return None if self.written else self.unchanged

    @contextmanager
    def attempt(self, what: str, *ids: str) -> Iterator[None]:
        """Once something is written, a store that is away must not hide that from the client."""
        try:
            yield
        except SetError as error:
            self.refused[what] |= dict.fromkeys(ids, error.json)
        except (StateMismatch, OutcomeUnknown):
            raise
        except MailstoreError as error:
            if isinstance(error, StoreError) and not self.written:
                raise
            self.refused[what] |= dict.fromkeys(ids, errors.of_object(error).json)

    async def create_each(
        self, wanted: dict[str, Json] | None, create: Callable[[Json], Awaitable[Json]]
    ) -> None:
        for creation_id, properties in (wanted or {}).items():
            with self.attempt("created", creation_id):
                self.created[creation_id] = made = await create(properties)
                self.call.batch.created_ids[creation_id] = made["id"]

    async def update_each(
        self, patches: dict[str, Json], update: Callable[[str, Json], Awaitable[Json | None]]
    ) -> None:
        for id, patch in patches.items():
            with self.attempt("updated", id):
                self.updated[id] = await update(id, patch)

    async def destroy_each(self, ids: list[str], destroy: Callable[[str], Awaitable[None]]) -> None:
        for id in ids:
            with self.attempt("destroyed", id):
                await destroy(id)
                self.destroyed.append(id)

    def response(self, *parts: str) -> Json:
        """By default with all three."""
        return {
            name: found or None
            for done in parts or _REFUSED
            for name, found in ((done, getattr(self, done)), (_REFUSED[done], self.refused[done]))
        }


@dataclass(frozen=True, slots=True)
class Logged:
    """The states around a call that changes what the log tells of."""

    outcome: Outcome
    kind: Kind
    before: str

    @classmethod
    async def begin(cls, call: Call, kind: Kind, if_in_state: str | None) -> "Logged":
        call.access.require(Scope.READ)
        if if_in_state is None:
            return cls(Outcome(call), kind, str((await sync.current_head(call.access)).state))
        await history.check(call.access, unchanged := Unchanged(kind, if_in_state))
        return cls(Outcome(call, unchanged), kind, if_in_state)

    async def states(self, id_of: Callable[[Step], str]) -> Json:
        """A client that knows the old state takes the new one without asking what has changed.

        So the old one is left out if another's change may lie between them.
        """
        written = self.outcome.written
        with suppress(MailstoreError):
            seq, commits, head = await history.since(self.outcome.call.access, self.before)
            ids = [[*map(id_of, history.steps_of(commit, self.kind))] for commit in commits]
            is_alone = (
                seq + len(commits) == head.seq
                and sum(map(bool, ids)) <= len(written)
                and set(written).issuperset(id for some in ids for id in some)
            )
            return {"oldState": self.before if is_alone else None, "newState": str(head.state)}
        return {"oldState": None, "newState": self.before}
