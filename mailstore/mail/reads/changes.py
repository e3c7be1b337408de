"""What has happened since a state."""

from typing import NamedTuple

from msgspec import msgpack

from mailstore.errors import StateTooOld
from mailstore.mail.model.ids import seq_of
from mailstore.mail.model.values import AccountState, ChangeSet, Delta, Head, MessageState
from mailstore.mail.storage import heads
from mailstore.mail.storage.worker import AccountStore
from mailstore.schema.tables.mail import CHANGES

MAX_COMMITS = 200
ENOUGH_IDS = 2000  # an answer ends with the commit that brings it to this many

_COLUMNS = ("seq", "change")
_change = msgpack.Decoder(ChangeSet).decode


class Changes(NamedTuple):
    change: ChangeSet
    state: AccountState
    has_more: bool


async def since(store: AccountStore, state: str) -> Changes:
    """Applied rows of the log never change, so this needs no second look at the head."""
    head = await heads.current(store)
    seq = seq_of(state, head)
    changes, ids = [], 0
    for change in await logged(store, seq, head):
        changes.append(change)
        ids += len(change.messages.created + change.messages.updated + change.messages.destroyed)
        if ids >= ENOUGH_IDS:
            break
    seq += len(changes)
    return Changes(_sum(changes), AccountState(head.epoch, seq), seq < head.seq)


async def states_at(store: AccountStore, seq: int, head: Head) -> dict[int, MessageState | None]:
    """How the messages that have changed since commit `seq` were filed then, if the log says."""
    states: dict[int, MessageState | None] = {}
    while changes := await logged(store, seq, head):
        for change in changes:
            earlier = dict(change.earlier_states)
            for number in change.messages.updated:
                states.setdefault(number, earlier.get(number))
        seq += len(changes)
    return states


async def logged(store: AccountStore, seq: int, head: Head) -> list[ChangeSet]:
    """The commits that follow `seq`, up to `head` and at most `MAX_COMMITS` of them."""
    if seq >= head.seq:
        return []
    engine, account, level = store.engine, store.account, store.level
    # Expired rows are tombstones, and a slice that began among them would pass over them all.
    first = await engine.get(CHANGES, account, (seq + 1,), level=level, columns=_COLUMNS)
    if first is None:
        raise StateTooOld("The changes since that state are no longer kept. Load the lists afresh.")
    rows = [first]
    if head.seq > seq + 1:
        end = min(head.seq, seq + MAX_COMMITS) + 1
        rows += await engine.slice(
            CHANGES, account, start=seq + 2, end=end, level=level, columns=_COLUMNS
        )
    return [_change(stored) for n, (number, stored) in enumerate(rows, seq + 1) if number == n]


def _sum(changes: list[ChangeSet]) -> ChangeSet:
    messages = _net([change.listed or change.messages for change in changes])
    kept = set(messages.created)
    return ChangeSet(
        messages,
        _net([change.threads for change in changes]),
        _net([change.collections for change in changes]),
        tuple(number for change in changes for number in change.delivered if number in kept),
    )


def _net(deltas: list[Delta]) -> Delta:
    """Each number once at most, by whether it was there before the first and after the last."""
    was_there: dict[int, bool] = {}
    is_there: dict[int, bool] = {}
    for delta in deltas:
        for numbers, before, after in (
            (delta.created, False, True),
            (delta.updated, True, True),
            (delta.destroyed, True, False),
        ):
            for number in numbers:
                was_there.setdefault(number, before)
                is_there[number] = after

    def those(before: bool, after: bool) -> tuple[int, ...]:
        return tuple(sorted(n for n in was_there if (was_there[n], is_there[n]) == (before, after)))

    return Delta(those(False, True), those(True, True), those(True, False))
