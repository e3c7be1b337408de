"""What has happened to each kind of thing since a state."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from mailstore.accounts.model import Scope
from mailstore.errors import InvalidRequest, MailstoreError, StateTooOld
from mailstore.mail.commit.plan import Plan
from mailstore.mail.model.ids import seq_of
from mailstore.mail.model.values import ChangeSet, Head
from mailstore.mail.reads import changes
from mailstore.mail.storage import heads
from mailstore.mail.storage.worker import AccountStore
from mailstore.service.access import Access
from mailstore.service.operations import reading

_MAX_COMMITS = 2000  # that are read for one answer


class Kind(Enum):
    MESSAGES = auto()
    THREADS = auto()
    FOLDERS = auto()


class Step(NamedTuple):
    """What one commit did to one thing."""

    number: int
    thread: int  # of a message, which is another thing once it is in another thread
    was_there: bool
    is_there: bool


class Logged(NamedTuple):
    seq: int  # after which the commits follow
    commits: list[ChangeSet]  # the first few hundred
    head: Head


class StateMismatch(MailstoreError):
    def __init__(self) -> None:
        super().__init__("That is no longer the state.")


@dataclass(frozen=True, slots=True)
class Unchanged:
    """A condition on a write: nothing of that kind has changed since the state."""

    kind: Kind
    state: str

    async def require(self, store: AccountStore, head: Head) -> None:
        try:
            commits = await all_since(store, self.state, head)
        except (InvalidRequest, StateTooOld):
            raise StateMismatch from None
        if any(next(steps_of(commit, self.kind), None) for commit in commits):
            raise StateMismatch


async def require(condition: Unchanged | None, plan: Plan) -> None:
    """For a plan that has its commit to itself."""
    if condition:
        await condition.require(plan.store, plan.base)


@reading(Scope.READ, shared=True)
async def check(access: Access, store: AccountStore, condition: Unchanged) -> Head:
    await condition.require(store, head := await heads.current(store))
    return head


@reading(Scope.READ, shared=True)
async def since(access: Access, store: AccountStore, state: str) -> Logged:
    head = await heads.current(store)
    seq = seq_of(state, head)
    return Logged(seq, await changes.logged(store, seq, head), head)


async def all_since(store: AccountStore, state: str, head: Head) -> list[ChangeSet]:
    seq, commits = seq_of(state, head), list[ChangeSet]()
    if head.seq - seq > _MAX_COMMITS:
        raise StateTooOld("Too much has changed since that state. Load the lists afresh.")
    while more := await changes.logged(store, seq + len(commits), head):
        commits += more
    return commits


def steps_of(commit: ChangeSet, kind: Kind) -> Iterator[Step]:
    if kind is Kind.MESSAGES:
        for number, before, after in commit.flagged:
            if before:
                yield Step(number, before, True, before == after)
            if after and after != before:
                yield Step(number, after, False, True)
        return
    delta = commit.threads if kind is Kind.THREADS else commit.folders
    yield from (Step(number, 0, False, True) for number in delta.created)
    yield from (Step(number, 0, True, True) for number in delta.updated)
    yield from (Step(number, 0, True, False) for number in delta.destroyed)
