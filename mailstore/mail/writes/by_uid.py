"""Flagging, moving, copying and expunging a folder's messages by UID, as operations on a plan.

A UID that the folder no longer holds is passed over.
"""

from collections.abc import Sequence

from msgspec.structs import replace
from pyroaring import BitMap

from mailstore.mail.commit.committer import committer_of
from mailstore.mail.commit.plan import Plan
from mailstore.mail.commit.preloading import preload
from mailstore.mail.model.folders import FlagChange, FlagsStored
from mailstore.mail.model.revisions import TooManyTags
from mailstore.mail.model.summaries import without_draft_id
from mailstore.mail.model.uids import Flags, UidEntry, UidIndex, flags_of
from mailstore.mail.model.values import MAX_TAGS, Kind, MessageRecord, MessageState
from mailstore.mail.storage import uid_indexes
from mailstore.mail.storage.catalog import require_kind
from mailstore.mail.writes import filing, messages, superseding
from mailstore.schema.tables.mail import SHARED_BODIES

Pairs = list[tuple[int, int]]  # of the UID that a message had, and the one that it was given


async def store_flags(
    folder: int, change: FlagChange, unchanged_since: int | None, uids: Sequence[int], plan: Plan
) -> FlagsStored:
    states, passed, modified = {}, [], BitMap()
    for record in await _records(plan, folder, uids):
        old = record.state
        if unchanged_since is not None and old.modseq > unchanged_since:
            modified.add(old.uid)
        else:
            passed.append(record)
            if (flags := change.applied_to(flags_of(old))) != flags_of(old):
                states[record.number] = await with_flags(plan, old, flags)
    await filing.refile(plan, states)
    now = await plan.records(record.number for record in passed)
    return FlagsStored(
        UidIndex.of(
            UidEntry(r.state.uid, n, r.state.modseq, flags_of(r.state)) for n, r in now.items()
        ),
        {r.state.uid: r.state.modseq for r in passed if now[r.number].state != r.state},
        modified,
    )


async def expunge(folder: int, only_deleted: bool, uids: Sequence[int], plan: Plan) -> list[int]:
    """Gives the UIDs of those that it destroyed."""
    doomed = [r for r in await _records(plan, folder, uids) if r.state.deleted or not only_deleted]
    await messages.destroy(plan, [record.number for record in doomed])
    return [record.state.uid for record in doomed]


async def move(folder: int, target: int, uids: Sequence[int], plan: Plan) -> Pairs:
    if target == folder:  # which must give new UIDs too
        pairs = await copy(folder, target, uids, plan)
        await messages.drop(plan, [record.number for record in await _records(plan, folder, uids)])
        return pairs
    await require_kind(plan, Kind.FOLDER, [target])
    records = await _records(plan, folder, uids)
    states = {
        record.number: replace(messages.moved(plan, old, target), deleted=old.deleted)
        for record in records
        for old in [record.state]
    }
    await filing.refile(plan, states)
    now = await plan.records(states)
    return [(record.state.uid, now[record.number].state.uid) for record in records]


async def copy(folder: int, target: int, uids: Sequence[int], plan: Plan) -> Pairs:
    """Each copy is a message of its own, with the same body. The caller answers for the quota."""
    await require_kind(plan, Kind.FOLDER, [target])
    records = await _records(plan, folder, uids)
    await plan.rows(SHARED_BODIES, [record.fixed.body.key for record in records])
    pairs, copies = [], {}
    for record in records:
        number, old = plan.head.next_message, record.state
        plan.head = replace(plan.head, next_message=number + 1)
        state = replace(
            await with_flags(plan, messages.moved(plan, old, target), flags_of(old)),
            entered_seq=plan.seq,
            entered_at=plan.now,
            delivery=None,  # the task that sends it tells only the original
            imported=None,
            timer=None,
        )
        fixed = replace(record.fixed, fingerprint=None)
        twin = MessageRecord(number, without_draft_id(record.summary), fixed, state)
        for hook in committer_of(plan.store.worker).move_hooks:
            hook(plan, twin, folder)
        pairs.append((old.uid, (await filing.insert_copy(plan, twin)).state.uid))
        copies[record.number] = number
    if target != folder:
        superseding.note_copies(plan, copies)
    return pairs


async def with_flags(plan: Plan, old: MessageState, flags: Flags) -> MessageState:
    """A tag that has been deleted meanwhile is left out."""
    known = [each for each in (await plan.collections(flags.keywords)).values() if not each.deleted]
    tags = sorted(each.number for each in known if each.kind is Kind.TAG)
    keywords = sorted(each.number for each in known if each.kind is Kind.KEYWORD)
    if max(len(tags), len(keywords)) > MAX_TAGS:
        raise TooManyTags
    return replace(
        old,
        seen=flags.seen,
        starred=flags.starred,
        answered=flags.answered,
        deleted=flags.deleted,
        draft=flags.draft,
        tags=tuple(tags),
        keywords=tuple(keywords),
    )


async def _records(plan: Plan, folder: int, uids: Sequence[int]) -> list[MessageRecord]:
    """In order of UID. The index does not show what has been planned, so the records decide."""
    entries = await uid_indexes.load_entries(plan, folder, BitMap(uids))
    numbers = entries.numbers.tolist()
    await preload(plan, messages=numbers)
    records = await plan.records(numbers)
    return [
        record
        for entry in entries
        if (record := records.get(entry.number))
        and (record.state.folder, record.state.uid) == (folder, entry.uid)
    ]
