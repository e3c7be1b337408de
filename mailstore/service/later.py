"""Mail that waits for a time: snoozing it, and changing or cancelling what is scheduled."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import Literal, NamedTuple

from mailstore.accounts.model import Scope
from mailstore.errors import Conflict, TooLarge
from mailstore.mail.commit.plan import Plan
from mailstore.mail.commit.queue import commit
from mailstore.mail.model.compositions import ReturnedDraft, SentMessage
from mailstore.mail.model.idempotency_keys import IdempotencyKey, giving
from mailstore.mail.model.ids import missing
from mailstore.mail.model.summaries import summary_of
from mailstore.mail.model.values import Head, MessageRecord, Timer
from mailstore.mail.reads.reading import read
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.mail.storage.worker import AccountStore
from mailstore.mail.writes import submissions, timers
from mailstore.mail.writes.steps import STEP
from mailstore.service.access import Access
from mailstore.service.operations import reading, writing
from mailstore.service.outgoing import dispatched
from mailstore.service.timers.scheduling import timer_for

Place = tuple[int, int]  # in a list: a timer's time, and its message's number


class Targets(NamedTuple):
    """By their ids."""

    messages: Sequence[str] = ()
    threads: Sequence[str] = ()


class TimedPage(NamedTuple):
    items: list[MessageRecord]
    total: int
    next: Place | None


@reading(Scope.READ, shared=True)
async def list_waiting(
    access: Access,
    store: AccountStore,
    action: Literal["wake", "send"],
    after: Place | None,
    limit: int,
) -> tuple[TimedPage, Head]:
    """The soonest first."""
    timed, head = await read(store, timers.timed)
    every = {(t.at, r.number): r for r, t in timed if t.action == action and not r.state.deleted}
    later = [place for place in every if after is None or place > after]
    last = later[limit - 1] if len(later) > limit else None
    return TimedPage([every[place] for place in later[:limit]], len(every), last), head


@writing(Scope.MODIFY, shared=True)
async def snooze(
    access: Access, store: AccountStore, targets: Targets, at: int, once: IdempotencyKey | None
) -> tuple[list[str], Head]:
    """Mail that is snoozed already gets the new time."""

    async def change(plan: Plan, records: Sequence[MessageRecord]) -> Iterable[int]:
        await timers.snooze(plan, records, at)
        return [record.number for record in records]

    async with access.service.runner.alarms.setting(store.account, at):
        return await _change_snoozed(store, targets, change, once)


@writing(Scope.MODIFY, shared=True)
async def wake(
    access: Access, store: AccountStore, targets: Targets, once: IdempotencyKey | None
) -> tuple[list[str], Head]:
    """Gives those that were still snoozed. So does `cancel_snooze`."""
    return await _change_snoozed(store, targets, timers.wake, once)


@writing(Scope.MODIFY, shared=True)
async def cancel_snooze(
    access: Access, store: AccountStore, targets: Targets, once: IdempotencyKey | None
) -> tuple[list[str], Head]:
    async def change(plan: Plan, records: Sequence[MessageRecord]) -> Iterable[int]:
        return await timers.cancel(plan, [r for r in records if timers.is_snoozed(r.state)])

    return await _change_snoozed(store, targets, change, once)


@reading(Scope.READ, shared=True)
async def describe_scheduled(
    access: Access, store: AccountStore, id: str
) -> tuple[Timer | SentMessage, Head]:
    """Its timer while it waits, and afterwards what it was sent as."""

    async def look(snapshot: Snapshot) -> Timer | SentMessage:
        found = await _waiting_or_sent(snapshot, id)
        if isinstance(found, SentMessage):
            return found
        assert found.state.timer
        return found.state.timer

    return await read(store, look)


@writing(Scope.SEND, shared=True)
async def reschedule(
    access: Access, store: AccountStore, id: str, at: int, once: IdempotencyKey | None
) -> tuple[int, Head]:
    """Gives the time, which for a repeat is that of the first request.

    From now on the caller counts as the one who sends it.
    """

    async def operation(plan: Plan) -> int:
        record = await _scheduled(plan, id)
        timers.check_time(at, plan.now)
        await timers.set_timer(plan, record, timer_for(at, access.delegate))
        return at

    async with access.service.runner.alarms.setting(store.account, at):
        return await commit(store, operation, once=giving(int, once))


@writing(Scope.SEND, shared=True)
async def cancel_scheduled(
    access: Access, store: AccountStore, id: str, once: IdempotencyKey | None
) -> tuple[ReturnedDraft, Head]:
    async def operation(plan: Plan) -> ReturnedDraft:
        record = await _scheduled(plan, id)
        await submissions.return_to_drafts(plan, record)
        return ReturnedDraft(id, summary_of(record.summary).draft_id or id)

    return await commit(store, operation, once=giving(ReturnedDraft, once))


async def _scheduled(plan: Plan, id: str) -> MessageRecord:
    found = await _waiting_or_sent(plan, id)
    if isinstance(found, SentMessage):
        sent = "That message has been sent."
        raise Conflict(f"{sent} Its copy in Sent is {found.id}.").plainly(sent)
    return found


async def _waiting_or_sent(snapshot: Snapshot, id: str) -> MessageRecord | SentMessage:
    number = snapshot.ids.message_number(id)
    record = (await snapshot.records([number])).get(number)
    if record and timers.is_scheduled(record.state):
        return record
    if sent := await dispatched.find(snapshot, id):
        return sent
    raise missing("scheduled message", id)


async def _change_snoozed(
    store: AccountStore,
    targets: Targets,
    change: Callable[[Plan, Sequence[MessageRecord]], Awaitable[Iterable[int]]],
    once: IdempotencyKey | None,
) -> tuple[list[str], Head]:
    if len(targets.messages) + len(targets.threads) > STEP:
        raise TooLarge(f"A request may name at most {STEP} ids.")

    async def operation(plan: Plan) -> list[str]:
        ids = plan.ids
        numbers = [ids.message_number(id) for id in targets.messages]
        threads = [ids.thread_number(id) for id in targets.threads]
        changed = await change(plan, await timers.chosen(plan, numbers, threads))
        return [ids.message(number) for number in changed]

    return await commit(store, operation, once=giving(list[str], once), bulk=True)
