"""What has happened since a state."""

from typing import NamedTuple

from msgspec import msgpack

from mailstore.errors import StateTooOld
from mailstore.mailbox import heads
from mailstore.mailbox.ids import seq_of
from mailstore.mailbox.model import Change, Delta, Filing, Head, State
from mailstore.mailbox.worker import Mailbox
from mailstore.schema.tables.mailbox import CHANGES

MAX_COMMITS = 200
ENOUGH_IDS = 2000  # an answer ends with the commit that brings it to this many

_COLUMNS = ("seq", "change")
_change = msgpack.Decoder(Change).decode


class Changes(NamedTuple):
    change: Change
    state: State
    has_more: bool


async def since(mailbox: Mailbox, state: str) -> Changes:
    """Applied rows of the log never change, so this needs no second look at the head."""
    head = await heads.current(mailbox)
    seq = seq_of(state, head)
    changes, ids = [], 0
    for change in await logged(mailbox, seq, head):
        changes.append(change)
        ids += len(change.messages.created + change.messages.updated + change.messages.destroyed)
        if ids >= ENOUGH_IDS:
            break
    seq += len(changes)
    return Changes(_sum(changes), State(head.epoch, seq), seq < head.seq)


async def filings_at(mailbox: Mailbox, seq: int, head: Head) -> dict[int, Filing | None]:
    """How the messages that have changed since commit `seq` were filed then, if the log says."""
    filings: dict[int, Filing | None] = {}
    while changes := await logged(mailbox, seq, head):
        for change in changes:
            earlier = dict(change.refiled)
            for number in change.messages.updated:
                filings.setdefault(number, earlier.get(number))
        seq += len(changes)
    return filings


async def logged(mailbox: Mailbox, seq: int, head: Head) -> list[Change]:
    """The commits that follow `seq`, up to `head` and at most `MAX_COMMITS` of them."""
    if seq >= head.seq:
        return []
    engine, account, level = mailbox.engine, mailbox.account, mailbox.level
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


def _sum(changes: list[Change]) -> Change:
    messages = _net([change.messages for change in changes])
    kept = set(messages.created)
    return Change(
        messages,
        _net([change.threads for change in changes]),
        _net([change.collections for change in changes]),
        tuple(number for change in changes for number in change.delivered if number in kept),
    )


def _net(deltas: list[Delta]) -> Delta:
    """Each number once at most, which is simple because none is ever used again."""
    created = {number for delta in deltas for number in delta.created}
    updated = {number for delta in deltas for number in delta.updated}
    destroyed = {number for delta in deltas for number in delta.destroyed}
    return Delta(
        tuple(sorted(created - destroyed)),
        tuple(sorted(updated - created - destroyed)),
        tuple(sorted(destroyed - created)),
    )
