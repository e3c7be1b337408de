"""One change to everything in a collection, as a durable task."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from zoneinfo import ZoneInfo

from msgspec import Struct, json, msgpack
from msgspec.structs import replace
from pyroaring import BitMap

from mailstore.errors import InvalidRequest
from mailstore.jobs.steps import Effect, act, in_steps
from mailstore.mailbox import changes, heads, messages
from mailstore.mailbox.commit import commit
from mailstore.mailbox.facts import collections_of
from mailstore.mailbox.ids import seq_of
from mailstore.mailbox.members import listed_in
from mailstore.mailbox.messages import Edit, Guard
from mailstore.mailbox.model import ALL, Filing, Head, Kind
from mailstore.mailbox.plan import Plan
from mailstore.mailbox.reading import read
from mailstore.mailbox.receipts import Once
from mailstore.mailbox.snapshot import Snapshot
from mailstore.mailbox.worker import Mailbox, Worker
from mailstore.search import language
from mailstore.search.indexer import Indexer
from mailstore.search.matching import sets_named, unknown_names
from mailstore.search.query import In, Query, Unread, conditions
from mailstore.search.results import select
from mailstore.tasks.lease import Lease
from mailstore.tasks.rows import Task, new_task, put_task
from mailstore.tasks.runner import Runner

KIND = "selection"

Matcher = Callable[[Mapping[int, Filing]], BitMap]


class Selection(Struct, frozen=True, kw_only=True):
    collection: int
    q: str
    tz: str
    excepted: list[int]
    edit: Edit | None  # None destroys
    guard: Guard = Guard()


class _Payload(Struct, frozen=True):
    selection: Selection
    seq: int  # the state that the user saw
    next_message: int


class Result(Struct, frozen=True):
    altered: int = 0


def selection_of(task: Task) -> Selection:
    return msgpack.decode(task.payload, type=_Payload).selection


async def start(
    mailbox: Mailbox, runner: Runner, selection: Selection, state: str | None, once: Once | None
) -> tuple[str, Head]:
    """Gives the task's id."""
    task = new_task(KIND, b"")

    async def operation(plan: Plan) -> str:
        query = await _understood(plan, selection)
        if selection.edit:
            await messages.validate(plan, selection.edit)
        seq = plan.base.seq if state is None else seq_of(state, plan.base)
        if await _turns_on_marks(plan, selection.collection, query):
            await changes.logged(mailbox, seq, plan.base)  # which refuses a state that is too old
        payload = msgpack.encode(_Payload(selection, seq, plan.base.next_message))
        plan.write(put_task(Task(task.id, KIND, payload)))
        return task.id

    async with runner.causing(mailbox.account, task):
        return await commit(mailbox, operation, once=once, bulk=bool(selection.q))


async def run(worker: Worker, indexer: Indexer, lease: Lease) -> None:
    """Goes through the messages by number, so the last one done is all the checkpoint it needs."""
    mailbox = Mailbox(worker, lease.account)
    payload = msgpack.decode(lease.task.payload, type=_Payload)
    selection, guard = payload.selection, replace(payload.selection.guard, seq=payload.seq)
    numbers, matching = await _candidates(mailbox, indexer, payload)
    numbers.remove_range(0, int.from_bytes(lease.state.checkpoint) + 1)

    async def step(run: Sequence[int], plan: Plan) -> list[Effect]:
        filings = {n: header.filing for n, header in (await plan.headers(run)).items()}
        return await act(plan, list(matching(filings)), selection.edit, guard)

    # A step may have been committed and not recorded.
    left = len(numbers)
    done = max(lease.state.total - left, lease.state.done)
    altered = json.decode(lease.state.result or b"{}", type=Result).altered
    altered += done - lease.state.done
    await lease.save(done=done, total=done + left, result=json.encode(Result(altered)))
    async for effects, examined in in_steps(mailbox, numbers, step):
        done, left = done + len(effects), left - len(examined)
        altered += sum(effect.is_alteration for effect in effects)
        await lease.save(
            done=done,
            total=done + left,
            checkpoint=examined[-1].to_bytes(4),
            result=json.encode(Result(altered)),
        )


async def _candidates(
    mailbox: Mailbox, indexer: Indexer, payload: _Payload
) -> tuple[BitMap, Matcher]:
    """The messages that match now and did at the user's state, and the means to ask again."""
    selection, collection = payload.selection, payload.selection.collection

    def listed(filings: Mapping[int, Filing]) -> BitMap:
        return BitMap(n for n, filing in filings.items() if collection in collections_of(filing))

    async def look(snapshot: Snapshot) -> tuple[BitMap, Matcher, bool]:
        query = await _understood(snapshot, selection)
        turns_on_marks = await _turns_on_marks(snapshot, collection, query)
        if not selection.q:
            return await listed_in(snapshot, collection), listed, turns_on_marks
        matches = await select(indexer, snapshot, collection, query)
        return matches.numbers, partial(matches.among, collection=collection), turns_on_marks

    (numbers, matching, turns_on_marks), _ = await read(mailbox, look)
    numbers.remove_range(payload.next_message, 1 << 32)
    numbers -= BitMap(selection.excepted)
    if turns_on_marks:
        earlier = await changes.filings_at(mailbox, payload.seq, await heads.current(mailbox))
        known = {n: filing for n, filing in earlier.items() if filing and n in numbers}
        numbers -= BitMap(earlier) - await asyncio.to_thread(matching, known)
    return numbers, matching


async def _understood(snapshot: Snapshot, selection: Selection) -> Query:
    query = language.parse(selection.q, ZoneInfo(selection.tz))
    if doubts := language.warnings(selection.q):
        raise InvalidRequest(f"{doubts[0]} Put it in quotes if it is text. Nothing was changed.")
    if unknown := unknown_names(await sets_named(snapshot, query)):
        raise InvalidRequest(f"{unknown[0]} Nothing was changed.")
    return query


async def _turns_on_marks(snapshot: Snapshot, collection: int, query: Query) -> bool:
    """Whether a message can come to match without being moved, which only the log can tell."""
    is_folder = (await snapshot.collection(collection)).kind is Kind.FOLDER
    asks = any(isinstance(condition, In | Unread) for condition, _ in conditions(query))
    return asks or not (is_folder or collection == ALL)
