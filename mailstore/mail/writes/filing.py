"""The four things that can happen to a record, each of which keeps its thread in step.

They also give it its UID and its modseq, so no operation above has to.
"""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from mailstore.errors import TooLarge
from mailstore.mail.commit.committer import committer_of
from mailstore.mail.commit.plan import Plan
from mailstore.mail.commit.preloading import linked_threads
from mailstore.mail.model.links import Links
from mailstore.mail.model.splitting import MIN_BLOB_BYTES
from mailstore.mail.model.summaries import summary_of
from mailstore.mail.model.threads import joinable, member_of, merged, united, with_renewed
from mailstore.mail.model.uids import MAX_UID, flags_of
from mailstore.mail.model.values import BodyRef, Member, MessageRecord, MessageState, Thread
from mailstore.mail.storage.blobs import attachment
from mailstore.mail.storage.blobs.reviews import Reason, Review
from mailstore.schema.tables.blobs import BLOB_REVIEWS
from mailstore.schema.tables.mail import FINGERPRINTS, SHARED_BODIES, THREAD_LINKS
from mailstore.schema.tables.writing import DRAFTS


async def insert(plan: Plan, record: MessageRecord, links: Links) -> MessageRecord:
    """Files a new message in the thread that its links call for, merging threads if need be."""
    known = await plan.rows(THREAD_LINKS, [(link,) for link in links.all])
    used = links.needed({link for link, _ in known.values()})
    return await _insert(plan, record, await linked_threads(plan, used), used)


async def insert_copy(plan: Plan, record: MessageRecord) -> MessageRecord:
    """Files a message with the body of another, in that one's thread unless it is full."""
    key = record.fixed.body.key
    row = await plan.row(SHARED_BODIES, key)
    plan.put(SHARED_BODIES, (*key, (row[-1] if row else 1) + 1))
    return await _insert(plan, record, {record.state.thread}, ())


async def _insert(
    plan: Plan, record: MessageRecord, threads: set[int], links: Sequence[int]
) -> MessageRecord:
    linked = await plan.threads(threads)
    joined = joinable(linked.values(), plan.store.worker.tuning.thread_size)
    thread = united(joined, record, links)
    uid = await next_uid(plan, record.state.folder)
    state = replace(record.state, thread=thread.number, uid=uid, modseq=plan.modseq)
    record = replace(record, state=state)
    plan.set_record(record.number, record)
    await _set_thread(plan, thread, joined)
    for full in linked.values():
        if full not in joined:  # its links now lead to the thread that continues it
            kept = tuple(link for link in full.links if link not in links)
            plan.set_thread(full.number, replace(full, links=kept))

    if record.fixed.fingerprint:
        plan.put(FINGERPRINTS, (record.fixed.fingerprint, record.number))
    plan.head = replace(plan.head, usage=plan.head.usage + record.fixed.size)
    return record


async def renew(plan: Plan, record: MessageRecord, links: Links) -> None:
    """Replaces a record by one that was derived again, and merges the threads that it now links.

    No link is taken from a thread, so none is ever split.
    """
    own = with_renewed((await _threads_of(plan, [record]))[record.state.thread], record)
    # Any but the oldest has found its place already, and need not guess.
    used = links.all if own.members[0].number == record.number else links.stated
    known = await plan.rows(THREAD_LINKS, [(link,) for link in used])
    others = await plan.threads({thread for _, thread in known.values()} - {own.number})
    joined = joinable(others.values(), plan.store.worker.tuning.thread_size, own)
    plan.set_record(record.number, record)
    await _set_thread(plan, merged(joined, [link for link in used if (link,) not in known]), joined)


async def _set_thread(plan: Plan, thread: Thread, joined: Sequence[Thread]) -> None:
    """Stores what has become of the `joined` threads, and leads all that named them to it."""
    plan.set_thread(thread.number, thread)
    for link in thread.links[len(joined[0].links) if joined else 0 :]:
        plan.put(THREAD_LINKS, (link, thread.number))
    for loser in joined[1:]:
        for number in (loser.number, *loser.absorbed):
            plan.set_thread(number, Thread(number, merged_into=thread.number))
        for moved in (await plan.records(m.number for m in loser.members)).values():
            state = replace(moved.state, thread=thread.number)
            plan.set_record(moved.number, replace(moved, state=state))


async def refile(plan: Plan, states: Mapping[int, MessageState]) -> None:
    members: dict[int, dict[int, Member | None]] = defaultdict(dict)
    records = await plan.records(states)
    if targets := {
        states[n].folder for n, r in records.items() if states[n].folder != r.state.folder
    }:
        await asyncio.gather(plan.collections(targets), _threads_of(plan, records.values()))
    for number, record in records.items():
        old, new = record.state, states[number]
        if new != old:
            if old.deleted and not new.deleted:  # whoever selected all meanwhile did not see it
                new = replace(new, entered_seq=plan.seq)
            if new.folder != old.folder:
                new = replace(new, uid=await next_uid(plan, new.folder), modseq=plan.modseq)
            elif flags_of(new) != flags_of(old):
                new = replace(new, modseq=plan.modseq)
            plan.set_record(number, record := replace(record, state=new))
            if new.folder != old.folder:
                for hook in committer_of(plan.store.worker).move_hooks:
                    hook(plan, record, old.folder)
            members[record.state.thread][number] = member_of(record)
    await _replace_members(plan, members)


async def remove(plan: Plan, records: Sequence[MessageRecord]) -> None:
    """The caller takes over the hold that each has on its body."""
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


async def next_uid(plan: Plan, number: int) -> int:
    folder = (await plan.collections([number]))[number]
    if folder.uid_next >= MAX_UID:
        raise TooLarge("That folder has used up its UIDs. Move its mail to a new one.")
    plan.set_collection(number, replace(folder, uid_next=folder.uid_next + 1))
    return folder.uid_next


async def release_bodies(plan: Plan, bodies: Sequence[BodyRef]) -> list[BodyRef]:
    """Takes a holder from each, and gives those that have none left."""
    await plan.rows(SHARED_BODIES, [body.key for body in bodies])
    unheld = []
    for body in bodies:
        match await plan.row(SHARED_BODIES, key := body.key):
            case None:
                unheld.append(body)
            case (*_, 2):
                plan.delete(SHARED_BODIES, key)
            case (*_, holders):
                plan.put(SHARED_BODIES, (*key, holders - 1))
    return unheld


async def drop_bodies(plan: Plan, records: Sequence[MessageRecord]) -> None:
    """Releases their bodies, and has those that lose their last holder discarded.

    The commit itself tells the sweep of any that may hold blobs, in case the worker dies first.
    """
    unheld = await release_bodies(plan, [record.fixed.body for record in records])
    plan.dropped += unheld
    if attachment.known(plan.store.worker):
        large = {record.fixed.body for record in records if record.fixed.size >= MIN_BLOB_BYTES}
        for body in large.intersection(unheld):
            plan.put(BLOB_REVIEWS, Review(Reason.DISCARDED, body).row)


async def _threads_of(plan: Plan, records: Iterable[MessageRecord]) -> dict[int, Thread]:
    return await plan.threads(record.state.thread for record in records)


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
