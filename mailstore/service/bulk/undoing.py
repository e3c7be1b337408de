"""Undoing a task that changed any number of messages.

Each commit of such a task calls `note`, which stores what that commit did. Each commit of the undo
takes away the effects that it has dealt with. So however often either is killed or asked for, no
effect is lost, and none is taken back twice.
"""

from collections.abc import Sequence
from functools import partial

from msgspec import Struct, msgpack
from msgspec.structs import replace
from pyroaring import BitMap

from mailstore.engines.port import Row
from mailstore.errors import Conflict
from mailstore.mail.commit.plan import Plan
from mailstore.mail.commit.queue import commit
from mailstore.mail.model.edits import Effect
from mailstore.mail.model.idempotency_keys import IdempotencyKey
from mailstore.mail.model.undo import marks_undone
from mailstore.mail.model.values import HIDDEN, INBOX, Head, MessageState
from mailstore.mail.storage import heads
from mailstore.mail.storage.worker import AccountStore, Worker
from mailstore.mail.writes import filing, messages, renumbering
from mailstore.mail.writes.steps import STEP, fitted
from mailstore.schema.tables.undelete import TASK_EFFECTS
from mailstore.service.bulk import reviving
from mailstore.tasks import marks
from mailstore.tasks.lease import Lease
from mailstore.tasks.rows import new_task, put_task
from mailstore.tasks.runner import Runner

KIND = "undo"

_STOPPED = 0  # in place of a commit: the row that says that the task is being undone
_effects_of = msgpack.Decoder(list[Effect]).decode


class Stopped(Conflict):
    def __init__(self) -> None:
        super().__init__("It was stopped, in order to be undone.")


class _Payload(Struct, frozen=True):
    task: str
    quota: int | None
    returned: bool = False


async def note(plan: Plan, task: str, effects: Sequence[Effect]) -> None:
    """For every commit of a task that can be undone. Once that has begun, it raises `Stopped`."""
    if await plan.row(TASK_EFFECTS, (task, _STOPPED)):
        raise Stopped
    if altered := [effect for effect in effects if effect.is_alteration]:
        _put(plan, task, plan.seq, altered)


async def start(
    store: AccountStore, runner: Runner, undone: str, once: IdempotencyKey | None, *, returned: bool
) -> tuple[str, Head]:
    """Gives the id of the task that undoes the task `undone`.

    With `returned`, it also moves mail that has left the folder where the task put it and is back.
    """
    task = new_task(KIND, msgpack.encode(_Payload(undone, store.quota, returned)))

    async def operation(plan: Plan) -> str:
        _put(plan, undone, _STOPPED, [])
        plan.write(put_task(task))
        return task.id

    async with runner.causing(store.account, task):
        return await commit(store, operation, once=once)


async def run(worker: Worker, lease: Lease) -> None:
    """The last commit first, since a task that was resumed may have changed a message twice."""
    store = AccountStore(worker, lease.account)
    payload = msgpack.decode(lease.task.payload, type=_Payload)
    await heads.current(store)  # every commit of the task is applied by now
    counts = await _counts(store, payload.task)
    done = lease.state.done
    await lease.save(total=done + sum(counts.values()))
    for seq in sorted(counts, reverse=True):
        row = await store.engine.get(
            TASK_EFFECTS, store.account, (payload.task, seq), level=store.level
        )
        gone = BitMap(effect.number for effect in _effects_in(row) if effect.after is None)
        async for _ in reviving.bring_back(store, gone, {}, payload.quota):
            pass
        has_more, size = True, STEP
        while has_more:
            (has_more, _), size = await fitted(partial(_step, store, payload, seq), size)
        await lease.save(done=(done := done + counts[seq]))


async def _counts(store: AccountStore, task: str) -> dict[int, int]:
    """How many effects are left of each commit."""
    counts, start = dict[int, int](), _STOPPED + 1
    while rows := await store.engine.slice(
        TASK_EFFECTS, store.account, (task,), start=start, limit=16, level=store.level
    ):
        counts |= {row[1]: len(_effects_in(row)) for row in rows}
        start = rows[-1][1] + 1
    return counts


async def _step(store: AccountStore, payload: _Payload, seq: int, size: int) -> tuple[bool, Head]:
    task = payload.task

    async def operation(plan: Plan) -> bool:
        effects = _effects_in(await plan.row(TASK_EFFECTS, (task, seq)))
        await _take_back(plan, effects[:size], returned=payload.returned)
        if rest := effects[size:]:
            _put(plan, task, seq, rest)
        else:
            plan.delete(TASK_EFFECTS, (task, seq))
        return bool(rest)

    return await commit(store, operation, bulk=True)


async def _take_back(plan: Plan, effects: Sequence[Effect], *, returned: bool) -> None:
    effects = await renumbering.followed(plan, effects)
    records = await plan.records(effect.number for effect in effects)
    named = {n for e in effects for n in (e.before.folder, *e.before.tags)}
    standing = {n for n, each in (await plan.collections(named)).items() if not each.deleted}
    states = {}
    for effect in effects:
        record, before, after = records.get(effect.number), effect.before, effect.after
        if record and after and not record.state.deleted:
            state = marks_undone(record.state, before, after, standing)
            has_stayed = state.entered_seq == after.entered_seq
            is_there = state.folder == after.folder and (has_stayed or returned)
            if is_there and before.folder != after.folder:
                state = _moved_back(plan, state, before, before.folder in standing)
            states[effect.number] = state
    await filing.refile(plan, states)


def _moved_back(plan: Plan, now: MessageState, before: MessageState, stands: bool) -> MessageState:
    if not stands:  # it must not be left to the purge
        return messages.moved(plan, now, INBOX) if now.folder in HIDDEN else now
    back = messages.moved(plan, now, before.folder)
    return replace(back, previous_folder=before.previous_folder, was_moved=before.was_moved)


def _put(plan: Plan, task: str, seq: int, effects: Sequence[Effect]) -> None:
    """The rows outlast their task, which is deleted by the first sweep after its time."""
    plan.put(TASK_EFFECTS, (task, seq, msgpack.encode(effects)), ttl=marks.KEPT + 86400)


def _effects_in(row: Row | None) -> list[Effect]:
    return _effects_of(row[-1]) if row else []
