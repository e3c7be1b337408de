"""One change to everything in a collection, as a durable task."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from msgspec import Struct, field, json, msgpack
from msgspec.structs import replace
from pyroaring import BitMap

from mailstore.errors import InvalidRequest
from mailstore.mail.commit.plan import Plan
from mailstore.mail.commit.queue import commit
from mailstore.mail.model.edits import Effect, Guard, Selection
from mailstore.mail.model.facts import collections_of
from mailstore.mail.model.idempotency_keys import IdempotencyKey
from mailstore.mail.model.ids import seq_of
from mailstore.mail.model.values import ALL, DELETED, HIDDEN, Head, Kind, MessageState
from mailstore.mail.reads import changes
from mailstore.mail.reads.reading import read
from mailstore.mail.storage import heads
from mailstore.mail.storage.bitmaps import listed_in, load_set
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.mail.storage.worker import AccountStore, Worker
from mailstore.mail.writes import messages
from mailstore.mail.writes.steps import act, in_steps
from mailstore.search.indexing.indexer import Indexer
from mailstore.search.query import language
from mailstore.search.query.matching import sets_named, unknown_names
from mailstore.search.query.results import select
from mailstore.search.query.viewpoints import Viewpoint, viewpoint_of
from mailstore.search.text.syntax import Flagged, In, Query, Unread, conditions
from mailstore.service.bulk import undoing
from mailstore.service.time_zones import zone_of
from mailstore.tasks.lease import Lease
from mailstore.tasks.rows import Task, new_task, put_task
from mailstore.tasks.runner import Runner

KIND = "selection"

Matcher = Callable[[Mapping[int, MessageState]], BitMap]


class _Payload(Struct, frozen=True):
    selection: Selection
    seq: int  # the state that the user saw
    next_message: int
    viewpoint: Viewpoint = field(default_factory=Viewpoint)
    quota: int | None = None  # which bounds what is kept of destroyed mail


class SelectionResult(Struct, frozen=True):
    altered: int = 0


def selection_of(task: Task) -> Selection:
    return msgpack.decode(task.payload, type=_Payload).selection


async def start(
    store: AccountStore,
    runner: Runner,
    selection: Selection,
    state: str | None,
    once: IdempotencyKey | None,
    addresses: tuple[str, ...] = (),
) -> tuple[str, Head]:
    """Gives the task's id. `addresses` are the account's."""
    task, viewpoint = new_task(KIND, b""), viewpoint_of(addresses, selection.as_of)

    async def operation(plan: Plan) -> str:
        query = await _understood(plan, selection, viewpoint)
        if selection.edit:
            await messages.validate(plan, selection.edit)
        seq = plan.base.seq if state is None else seq_of(state, plan.base)
        if await _turns_on_marks(plan, selection.collection, query):
            await changes.logged(store, seq, plan.base)  # which refuses a state that is too old
        payload = _Payload(selection, seq, plan.base.next_message, viewpoint, store.quota)
        plan.write(put_task(Task(task.id, KIND, msgpack.encode(payload))))
        return task.id

    async with runner.causing(store.account, task):
        return await commit(store, operation, once=once, bulk=bool(selection.q))


async def run(worker: Worker, indexer: Indexer, lease: Lease) -> None:
    """Goes through the messages by number, so the last one done is all the checkpoint it needs."""
    payload = msgpack.decode(lease.task.payload, type=_Payload)
    store = AccountStore(worker, lease.account, quota=payload.quota)
    selection, guard = payload.selection, replace(payload.selection.guard, seq=payload.seq)
    guard = guard.sparing_scheduled(selection.edit, selection.collection)
    numbers, matching = await _candidates(store, indexer, payload)
    numbers.remove_range(0, int.from_bytes(lease.state.checkpoint) + 1)

    async def step(run: Sequence[int], plan: Plan) -> list[Effect]:
        states = {n: record.state for n, record in (await plan.records(run)).items()}
        effects = await act(plan, list(matching(states)), selection.edit, guard)
        await undoing.note(plan, lease.task.id, effects)
        return effects

    # A step may have been committed and not recorded.
    left = len(numbers)
    done = max(lease.state.total - left, lease.state.done)
    altered = json.decode(lease.state.result or b"{}", type=SelectionResult).altered
    altered += done - lease.state.done
    await lease.save(done=done, total=done + left, result=json.encode(SelectionResult(altered)))
    async for effects, examined in in_steps(store, numbers, step):
        done, left = done + len(effects), left - len(examined)
        altered += sum(effect.is_alteration for effect in effects)
        await lease.save(
            done=done,
            total=done + left,
            checkpoint=examined[-1].to_bytes(4),
            result=json.encode(SelectionResult(altered)),
        )
    if selection.edit is None and selection.collection in HIDDEN and not selection.q:
        await _expunge(store, selection, guard)


async def _expunge(store: AccountStore, selection: Selection, guard: Guard) -> None:
    """Mail that is flagged as deleted is in no list, but an emptied trash must take no room."""
    guard = replace(guard, collection=selection.collection)

    async def flagged(snapshot: Snapshot) -> BitMap:
        return await load_set(snapshot, selection.collection) & await load_set(snapshot, DELETED)

    async def step(run: Sequence[int], plan: Plan) -> None:
        states = {n: record.state for n, record in (await plan.records(run)).items()}
        doomed = [
            n for n, s in states.items() if s.deleted and guard.admits(replace(s, deleted=False))
        ]
        await messages.destroy(plan, doomed)

    numbers, _ = await read(store, flagged)
    async for _ in in_steps(store, numbers - BitMap(selection.excepted), step):
        pass


async def _candidates(
    store: AccountStore, indexer: Indexer, payload: _Payload
) -> tuple[BitMap, Matcher]:
    """The messages that match now and did at the user's state, and the means to ask again."""
    selection, collection = payload.selection, payload.selection.collection

    def listed(states: Mapping[int, MessageState]) -> BitMap:
        return BitMap(n for n, state in states.items() if collection in collections_of(state))

    async def look(snapshot: Snapshot) -> tuple[BitMap, Matcher, bool]:
        query = await _understood(snapshot, selection, payload.viewpoint)
        turns_on_marks = await _turns_on_marks(snapshot, collection, query)
        if not selection.q:
            return await listed_in(snapshot, collection), listed, turns_on_marks
        matches = await select(indexer, snapshot, collection, query, payload.viewpoint)
        return matches.numbers, partial(matches.among, collection=collection), turns_on_marks

    (numbers, matching, turns_on_marks), _ = await read(store, look)
    numbers.remove_range(payload.next_message, 1 << 32)
    numbers -= BitMap(selection.excepted)
    if turns_on_marks:
        earlier = await changes.states_at(store, payload.seq, await heads.current(store))
        known = {n: state for n, state in earlier.items() if state and n in numbers}
        numbers -= BitMap(earlier) - await asyncio.to_thread(matching, known)
    return numbers, matching


async def _understood(snapshot: Snapshot, selection: Selection, viewpoint: Viewpoint) -> Query:
    return await understood(snapshot, selection.q, selection.tz, viewpoint.now)


async def understood(snapshot: Snapshot, q: str, tz: str, now: int | None = None) -> Query:
    """For a query by which mail will be changed. It refuses what may be a slip."""
    query = language.parse(q, zone_of(tz), now)
    if wordless := language.wordless(q):
        raise InvalidRequest(f"{wordless[0]} Nothing was changed.")
    if doubts := language.warnings(q):
        raise InvalidRequest(f"{doubts[0]} Put it in quotes if it is text. Nothing was changed.")
    if unknown := unknown_names(await sets_named(snapshot, query)):
        raise InvalidRequest(f"{unknown[0]} Nothing was changed.")
    return query


async def _turns_on_marks(snapshot: Snapshot, collection: int, query: Query) -> bool:
    """Whether a message can come to match without being moved, which only the log can tell."""
    is_folder = (await snapshot.collection(collection)).kind is Kind.FOLDER
    asks = any(isinstance(each, In | Unread | Flagged) for each, _ in conditions(query))
    return asks or not (is_folder or collection == ALL)
