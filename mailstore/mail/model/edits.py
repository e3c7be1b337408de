"""Changes to messages, as they are asked for and as they turn out."""

from msgspec import Struct, field
from msgspec.structs import replace

from mailstore.mail.model.facts import collections_of
from mailstore.mail.model.values import HIDDEN, MessageState

MAX_IDS = 1000  # that one batch may name
MAX_EXCEPTED = 10_000  # of a selection


class Edit(Struct, frozen=True, kw_only=True):
    """A change to a message. None, or nothing, leaves that part as it is."""

    seen: bool | None = None
    starred: bool | None = None
    answered: bool | None = None
    folder: int | None = None
    restore: bool = False
    tags: frozenset[int] | None = None
    add_tags: frozenset[int] = frozenset()
    remove_tags: frozenset[int] = frozenset()
    restore_to: int | None = None


class Guard(Struct, frozen=True, kw_only=True):
    """What must hold of a message at the moment when a change to many reaches it."""

    seq: int | None = None  # it has been in its folder since this commit
    collection: int | None = None
    folder: int | None = None
    seen: bool | None = None
    starred: bool | None = None
    answered: bool | None = None
    scheduled_in: int | None = None  # if it waits to be sent, this is its folder

    def sparing_scheduled(self, edit: Edit | None, collection: int) -> "Guard":
        """Filing away a whole list does not cancel a send that merely shows in it."""
        files_away = edit is not None and edit.folder not in (None, *HIDDEN)
        return replace(self, scheduled_in=collection) if files_away else self

    def admits(self, state: MessageState) -> bool:
        is_scheduled = state.timer is not None and state.timer.action == "send"
        return (
            not state.deleted
            and (not is_scheduled or self.scheduled_in in (None, state.folder))
            and (self.seq is None or state.entered_seq <= self.seq)
            and self.collection in (None, *collections_of(state))
            and self.folder in (None, state.folder)
            and self.seen in (None, state.seen)
            and self.starred in (None, state.starred)
            and self.answered in (None, state.answered)
        )


class Effect(Struct, frozen=True, array_like=True):
    number: int
    before: MessageState
    after: MessageState | None = None  # None if it was destroyed

    @property
    def is_alteration(self) -> bool:
        return self.before != self.after


def wordless(state: MessageState) -> MessageState:
    """For a copy that may outlast its message: the delivery state names recipients."""
    return replace(state, delivery=None) if state.delivery else state


class BatchOutcome(Struct, array_like=True):
    """Of a batch or one of its commits. The latter is stored, so a repeat goes on from `rest`."""

    effects: list[Effect]
    not_found: list[int]
    rest: list[int]
    skipped: tuple[int, ...] = ()


class Selection(Struct, frozen=True, kw_only=True):
    collection: int
    q: str
    tz: str
    excepted: list[int] = field(default_factory=list)  # the service fills it in, and bounds it
    edit: Edit | None  # None destroys
    guard: Guard = Guard()
    as_of: str | None = None  # that of the page of results which the user saw
