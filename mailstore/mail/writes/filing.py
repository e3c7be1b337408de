"""The three things that can happen to a record, each of which keeps its thread in step."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from mailstore.mail.commit.plan import Plan
from mailstore.mail.commit.preloading import linked_threads
from mailstore.mail.model.summaries import summary_of
from mailstore.mail.model.threads import joinable, member_of, united
from mailstore.mail.model.values import Member, MessageRecord, MessageState, Thread
from mailstore.schema.tables.mail import FINGERPRINTS, THREAD_LINKS
from mailstore.schema.tables.writing import DRAFTS


async def insert(plan: Plan, record: MessageRecord, links: Sequence[int]) -> MessageRecord:
    """Puts a new message in the thread that its links call for, merging threads if need be."""
    linked = await plan.threads(await linked_threads(plan, links))
    joined = joinable(linked.values(), plan.store.worker.tuning.thread_size)
    thread = united(joined, record, links)
    record = replace(record, state=replace(record.state, thread=thread.number))
    plan.set_record(record.number, record)
    plan.set_thread(thread.number, thread)
    for link in thread.links[len(joined[0].links) if joined else 0 :]:
        plan.put(THREAD_LINKS, (link, thread.number))

    for loser in joined[1:]:
        for number in (loser.number, *loser.absorbed):
            plan.set_thread(number, Thread(number, merged_into=thread.number))
        for moved in (await plan.records(m.number for m in loser.members)).values():
            state = replace(moved.state, thread=thread.number)
            plan.set_record(moved.number, replace(moved, state=state))
    for full in linked.values():
        if full not in joined:  # its links now lead to the thread that continues it
            kept = tuple(link for link in full.links if link not in links)
            plan.set_thread(full.number, replace(full, links=kept))

    if record.fixed.fingerprint:
        plan.put(FINGERPRINTS, (record.fixed.fingerprint, record.number))
    plan.head = replace(plan.head, usage=plan.head.usage + record.fixed.size)
    return record


async def refile(plan: Plan, states: Mapping[int, MessageState]) -> None:
    members: dict[int, dict[int, Member | None]] = defaultdict(dict)
    for number, record in (await plan.records(states)).items():
        if states[number] != record.state:
            plan.set_record(number, record := replace(record, state=states[number]))
            members[record.state.thread][number] = member_of(record)
    await _replace_members(plan, members)


async def remove(plan: Plan, records: Sequence[MessageRecord]) -> None:
    members: dict[int, dict[int, Member | None]] = defaultdict(dict)
    for record in records:
        plan.set_record(record.number, None)
        members[record.state.thread][record.number] = None
        if record.fixed.fingerprint:
            plan.delete(FINGERPRINTS, (record.fixed.fingerprint,))
        plan.head = replace(plan.head, usage=plan.head.usage - record.fixed.size)
    await _replace_members(plan, members)
    await _forget_drafts(plan, records)


async def _forget_drafts(plan: Plan, records: Sequence[MessageRecord]) -> None:
    saved = {(id, r.number) for r in records if (id := summary_of(r.summary).draft_id)}
    for key, row in (await plan.rows(DRAFTS, [(id,) for id, _ in saved])).items():
        if row[:2] in saved:
            plan.delete(DRAFTS, key)


async def _replace_members(plan: Plan, changes: Mapping[int, Mapping[int, Member | None]]) -> None:
    for number, thread in (await plan.threads(changes)).items():
        changed = changes[number]
        members = tuple([new for old in thread.members if (new := changed.get(old.number, old))])
        if members:
            plan.set_thread(number, replace(thread, members=members))
            continue
        await plan.threads(thread.absorbed)  # only rows that were read lose their facts
        for gone in (number, *thread.absorbed):
            plan.set_thread(gone, None)
        for link in thread.links:
            plan.delete(THREAD_LINKS, (link,))
