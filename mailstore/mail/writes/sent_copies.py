"""One copy in Sent of a submitted message, whether its app appends its own after, before or never.

Whichever copy comes first leaves a *note* for a day, under each digest of its likeness. The app's
copy is the one that stays, since the app has been told a UID for exactly those bytes. So an append
is always stored: at most it takes the place of the server's copy, and inherits its delivery state.

A note is never taken away. It is spent once its copy is gone, or is the app's and has that state.
"""

from msgspec import Struct, msgpack
from msgspec.structs import replace

from mailstore.engines.port import Key
from mailstore.mail.commit.idempotency import TTL
from mailstore.mail.commit.plan import Plan
from mailstore.mail.model.idempotency_keys import short_hash
from mailstore.mail.model.likenesses import Likeness
from mailstore.mail.model.values import SENT, MessageRecord, MessageState
from mailstore.mail.writes import deliveries, filing, messages
from mailstore.mail.writes.messages import Stored
from mailstore.schema.tables.mail import RECEIPTS

_NOTES = 20  # under one digest, which several messages may share


class _Note(Struct, frozen=True, array_like=True):
    copy: str  # its id
    is_appended: bool
    likeness: Likeness


async def add_submitted(
    plan: Plan, new: Stored, likeness: Likeness, *, by_name: bool, quota: int | None
) -> MessageRecord:
    """Gives the copy that has the delivery state of `new`.

    With `by_name`, a copy that has the same Message-ID will do though its content differs.
    """
    if apps := await _find(plan, likeness, by_name, is_appended=True):
        plan.dropped.append(new.body)
        state = replace(apps.state, delivery=new.state.delivery, sent_by=new.state.sent_by)
        await filing.refile(plan, {apps.number: state})
        return apps
    record = await messages.add(plan, new, quota=quota)
    await _leave_note(plan, _Note(plan.ids.message(record.number), False, likeness))
    return record


async def add_appended(
    plan: Plan, new: Stored, likeness: Likeness, *, by_name: bool, quota: int | None
) -> MessageRecord:
    """It needs a commit to itself: see `deliveries.hand_over`."""
    ours = await _find(plan, likeness, by_name, is_appended=False)
    if ours is None:
        record = await messages.add(plan, new, quota=quota)
        await _await_submission(plan, record, likeness)
        return record
    room = None if quota is None else quota + ours.fixed.size
    heir = Stored(new.prepared, new.body, _inheriting(new.state, ours.state))
    record = await messages.add(plan, heir, quota=room)
    await _give_way(plan, ours, record)
    return record


async def adopt(number: int, likeness: Likeness, plan: Plan) -> None:
    """For a draft that its app has moved or copied to Sent. It too needs a commit to itself.

    Its name is not enough, since an earlier version of the draft has the same.
    """
    record = (await plan.records([number])).get(number)
    if record is None or record.state.folder != SENT or record.state.delivery:
        return
    if ours := await _find(plan, likeness, by_name=False, is_appended=False):
        await filing.refile(plan, {number: _inheriting(record.state, ours.state)})
        await _give_way(plan, ours, record)
    else:
        await _await_submission(plan, record, likeness)


def _inheriting(apps: MessageState, ours: MessageState) -> MessageState:
    starred, tags = apps.starred or ours.starred, apps.tags or ours.tags
    return replace(apps, delivery=ours.delivery, sent_by=ours.sent_by, starred=starred, tags=tags)


async def _give_way(plan: Plan, ours: MessageRecord, apps: MessageRecord) -> None:
    await messages.drop(plan, [ours.number])
    deliveries.hand_over(plan, ours, apps)


async def _await_submission(plan: Plan, apps: MessageRecord, likeness: Likeness) -> None:
    if max(likeness.moment, apps.fixed.received_at) >= plan.now - TTL:
        await _leave_note(plan, _Note(plan.ids.message(apps.number), True, likeness))


async def _find(
    plan: Plan, likeness: Likeness, by_name: bool, *, is_appended: bool
) -> MessageRecord | None:
    rows = await plan.rows(RECEIPTS, _keys(likeness if by_name else replace(likeness, name=None)))
    numbers = [
        number
        for row in rows.values()
        for note in _notes_of(row[-1])
        if note.is_appended == is_appended and note.likeness.may_be(likeness)
        if (number := plan.ids.find_message(note.copy))
    ]
    for record in (await plan.records(numbers)).values():
        state = record.state
        if state.folder == SENT and not state.deleted and not (is_appended and state.delivery):
            return record
    return None


async def _leave_note(plan: Plan, note: _Note) -> None:
    rows = await plan.rows(RECEIPTS, keys := _keys(note.likeness))
    for key in keys:
        notes = [*(_notes_of(rows[key][-1]) if key in rows else ()), note]
        plan.put(RECEIPTS, (*key, b"", plan.seq, msgpack.encode(notes[-_NOTES:])), ttl=TTL)


def _keys(likeness: Likeness) -> list[Key]:
    return [(short_hash(b"sent:" + each),) for each in (likeness.name, likeness.content) if each]


_notes_of = msgpack.Decoder(list[_Note]).decode
