"""Mail that waits for a time, snoozed or scheduled, as operations on a plan.

A timer is part of its message's state. So whatever moves or destroys the message ends the timer
in the same commit, and of a cancel and a firing exactly one finds the timer there.
"""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from mailstore.errors import InvalidRequest, TooLarge
from mailstore.mail.commit.plan import Plan
from mailstore.mail.model.ids import missing
from mailstore.mail.model.values import (
    DRAFTS,
    HIDDEN,
    INBOX,
    SENT,
    TIMED,
    Kind,
    MessageRecord,
    MessageState,
    Timer,
)
from mailstore.mail.storage.bitmaps import load_set
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.mail.writes import collections, filing, messages
from mailstore.mail.writes.steps import STEP

# Ordinary folders, made when they are first needed. The timers do not depend on their names.
SNOOZED, SCHEDULED = "Snoozed", "Scheduled"

MAX_TIMERS = 5000  # of an account; listing them, and every alarm, reads them all
FURTHEST = 3653 * 86400  # seconds
_SLACK = 600  # for the client's clock; an earlier time is a mistake, and a send is for good
_NOT_SNOOZED = (SENT, DRAFTS, *HIDDEN)


async def timed(snapshot: Snapshot) -> list[tuple[MessageRecord, Timer]]:
    """The soonest first."""
    records = await snapshot.records(await load_set(snapshot, TIMED))
    found = [(record, record.state.timer) for record in records.values() if record.state.timer]
    return sorted(found, key=lambda pair: (pair[1].at, pair[0].number))


async def require_room(snapshot: Snapshot, more: int) -> None:
    if more and len(await load_set(snapshot, TIMED)) + more > MAX_TIMERS:
        raise TooLarge(f"At most {MAX_TIMERS:,} messages may be snoozed or scheduled.")


def check_time(at: int, now: float) -> None:
    if at < now - _SLACK:
        raise InvalidRequest("That time has passed.")
    if at > now + FURTHEST:
        raise InvalidRequest("A time may be at most ten years ahead.")


async def chosen(plan: Plan, numbers: Sequence[int], threads: Sequence[int]) -> list[MessageRecord]:
    """Of a conversation, what is in the inbox or snoozed, or else the newest that can be."""
    await plan.records(numbers)
    found = [await plan.record(number) for number in numbers]
    known = await plan.threads(threads)
    for number in threads:
        if number not in known:
            raise missing("thread", plan.ids.thread(number))
        records = await plan.records(member.number for member in known[number].members)
        able = [record for record in records.values() if _can_snooze(record.state)]
        found += [r for r in able if r.state.folder == INBOX or r.state.timer] or able[-1:]
        if len(found) > STEP:
            raise TooLarge(f"At most {STEP} messages can be snoozed or woken at once.")
    return list({record.number: record for record in found}.values())


async def snooze(plan: Plan, records: Sequence[MessageRecord], at: int) -> None:
    """A bulk operation."""
    check_time(at, plan.now)
    if not (records and all(_can_snooze(record.state) for record in records)):
        raise InvalidRequest("Drafts, sent and scheduled mail, spam and trash cannot be snoozed.")
    await require_room(plan, sum(record.state.timer is None for record in records))
    folder = await collections.ensure(plan, Kind.FOLDER, [SNOOZED])
    states = {}
    for record in records:
        old = record.state
        home = old.timer.home if old.timer else INBOX if old.folder == folder else old.folder
        timer = Timer("wake", at, home)
        states[record.number] = replace(messages.moved(plan, old, folder), timer=timer)
    await filing.refile(plan, states)


async def wake(plan: Plan, records: Iterable[MessageRecord]) -> list[int]:
    """Puts those that are snoozed at the top of the inbox, unread."""
    states = {
        r.number: replace(messages.moved(plan, r.state, INBOX), seen=False, woke_at=plan.now)
        for r in records
        if is_snoozed(r.state)
    }
    await filing.refile(plan, states)
    return list(states)


async def cancel(plan: Plan, records: Iterable[MessageRecord]) -> list[int]:
    """Puts those that have a timer back where they came from."""
    states = {}
    for record in records:
        if timer := record.state.timer:
            home = timer.home if await collections.stands(plan, timer.home) else INBOX
            states[record.number] = messages.moved(plan, record.state, home)
    await filing.refile(plan, states)
    return list(states)


async def set_timer(plan: Plan, record: MessageRecord, timer: Timer | None) -> None:
    await filing.refile(plan, {record.number: replace(record.state, timer=timer)})


def is_snoozed(state: MessageState) -> bool:
    return state.timer is not None and state.timer.action == "wake" and not state.deleted


def is_scheduled(state: MessageState) -> bool:
    return state.timer is not None and state.timer.action == "send" and not state.deleted


def _can_snooze(state: MessageState) -> bool:
    return not (state.deleted or state.folder in _NOT_SNOOZED or is_scheduled(state))
