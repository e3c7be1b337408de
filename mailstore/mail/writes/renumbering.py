"""An undeleted message has a new number. A note leads there from its old one, for an undo."""

from collections.abc import Sequence

from msgspec import Struct, msgpack
from msgspec.structs import replace

from mailstore.engines.port import Key, Put
from mailstore.mail.commit.plan import Plan
from mailstore.mail.model.destroyed import Kept
from mailstore.mail.model.edits import Effect
from mailstore.mail.model.idempotency_keys import short_hash
from mailstore.mail.model.values import MessageRecord
from mailstore.schema.tables.mail import RECEIPTS

_NOTE_SECONDS = 11 * 86400  # longer than any change before it can be undone


class _Note(Struct, frozen=True, array_like=True):
    number: int
    old_entered_seq: int
    entered_seq: int


def note(plan: Plan, back: Sequence[tuple[Kept, MessageRecord]]) -> None:
    rows = []
    for old, new in back:
        data = msgpack.encode(_Note(new.number, old.state.entered_seq, new.state.entered_seq))
        rows.append((*_key(old.entry.number), b"", plan.seq, data))
    if rows:
        plan.write(Put(RECEIPTS, rows, ttl=_NOTE_SECONDS))


async def followed(plan: Plan, effects: Sequence[Effect]) -> list[Effect]:
    """The effects on messages that are there, each under the number that its message has now."""
    found, left = [], [effect for effect in effects if effect.after]
    while left:
        records = await plan.records(effect.number for effect in left)
        found += [effect for effect in left if effect.number in records]
        gone = {_key(e.number): e for e in left if e.number not in records}
        rows = await plan.rows(RECEIPTS, gone)
        left = [
            _onward(gone[key], msgpack.decode(row[-1], type=_Note)) for key, row in rows.items()
        ]
    return found


def _onward(effect: Effect, note: _Note) -> Effect:
    """To be destroyed and brought back does not count as a move."""
    after = effect.after
    if after and after.entered_seq == note.old_entered_seq:
        after = replace(after, entered_seq=note.entered_seq)
    return replace(effect, number=note.number, after=after)


def _key(number: int) -> Key:
    return (short_hash(f"undeleted:{number}".encode()),)
