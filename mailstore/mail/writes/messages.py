"""Adding, changing and destroying messages, as operations on a plan."""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass

from msgspec.structs import replace

from mailstore.errors import InvalidRequest, OverQuota
from mailstore.mail.commit.committer import committer_of
from mailstore.mail.commit.plan import Plan
from mailstore.mail.model import derived
from mailstore.mail.model.edits import Edit
from mailstore.mail.model.preparing import PreparedMessage
from mailstore.mail.model.revisions import TooManyTags
from mailstore.mail.model.values import (
    HIDDEN,
    INBOX,
    MAX_TAGS,
    BodyRef,
    FixedFields,
    Head,
    Kind,
    MessageRecord,
    MessageState,
)
from mailstore.mail.storage.catalog import require_kind
from mailstore.mail.writes import filing, keeping
from mailstore.schema.tables.mail import SHARED_BODIES


@dataclass(frozen=True, slots=True)
class Stored:
    """A new message whose body has been written, and where it is to go."""

    prepared: PreparedMessage
    body: BodyRef
    state: MessageState
    fingerprint: bytes | None = None
    is_checked: bool = False


async def add(
    plan: Plan, new: Stored, *, quota: int | None, delivered: bool = False
) -> MessageRecord:
    """`delivered` marks new mail that was neither imported nor written here."""
    prepared, wanted = new.prepared, new.state
    require_room(plan.head, prepared.size, quota)
    await require_kind(plan, Kind.FOLDER, [wanted.folder])
    if wanted.tags:
        await require_kind(plan, Kind.TAG, wanted.tags)
        wanted = replace(wanted, tags=_tags(wanted.tags))

    record = await filing.insert(plan, numbered(plan, new, wanted), prepared.links)
    if quota is not None:
        for grown in committer_of(plan.store.worker).growth_hooks:
            await grown(plan, prepared.size, quota)
    if delivered:
        plan.delivered.append(record.number)
        for hook in committer_of(plan.store.worker).delivery_hooks:
            hook(plan, record)
    return record


def numbered(plan: Plan, new: Stored, wanted: MessageState) -> MessageRecord:
    """Its record, under the account's next number."""
    prepared, number = new.prepared, plan.head.next_message
    plan.head = replace(plan.head, next_message=number + 1)
    fixed = FixedFields(
        prepared.received_at,
        prepared.size,
        prepared.sender,
        prepared.recipient,
        prepared.subject,
        new.body,
        new.fingerprint,
        prepared.crlf_size,
        derived.VERSION,
        new.is_checked,
        prepared.is_summary_whole,
    )
    state = replace(wanted, entered_seq=plan.seq, entered_at=plan.now)
    return MessageRecord(number, prepared.summary, fixed, state)


async def change(plan: Plan, numbers: Iterable[int], edit: Edit) -> list[MessageRecord]:
    """Edits those of the messages that exist, and gives them as they were."""
    await validate(plan, edit)
    records = await plan.records(numbers)
    homes = {r.state.previous_folder for r in records.values()} if edit.restore else set()
    found = await plan.collections(homes)
    standing = {n for n, home in found.items() if home.kind is Kind.FOLDER and not home.deleted}
    states = {}
    for number, record in records.items():
        old, folder = record.state, edit.folder
        if edit.restore and old.folder in HIDDEN:
            folder = old.previous_folder if old.previous_folder in standing else INBOX
        new = moved(plan, marked(old, edit), folder or old.folder)
        states[number] = replace(new, previous_folder=edit.restore_to) if edit.restore_to else new
    await filing.refile(plan, states)
    return list(records.values())


async def destroy(plan: Plan, numbers: Iterable[int]) -> list[MessageRecord]:
    """Destroys those of the messages that exist, and gives them as they were. They are kept."""
    records = list((await plan.records(numbers)).values())
    threads = plan.threads(record.state.thread for record in records)
    await asyncio.gather(threads, keeping.preload(plan, records))
    await keeping.keep(plan, records)
    await filing.remove(plan, records)
    return records


async def drop(plan: Plan, numbers: Iterable[int]) -> None:
    """Destroys messages whose place others take in this commit, and so does not keep them."""
    records = list((await plan.records(numbers)).values())
    bodies = [record.fixed.body for record in records]
    threads = plan.threads(record.state.thread for record in records)
    await asyncio.gather(threads, plan.rows(SHARED_BODIES, [body.key for body in bodies]))
    await filing.drop_bodies(plan, records)
    await filing.remove(plan, records)


def require_room(head: Head, size: int, quota: int | None) -> None:
    if quota is not None and head.usage + size > quota:
        raise OverQuota(f"The mailbox is full: its quota is {quota:,} bytes.").plainly(
            "The mailbox is full. Empty the trash, or delete some mail for good."
        )


async def validate(plan: Plan, edit: Edit) -> None:
    if edit.restore and edit.folder:
        raise InvalidRequest("A change takes `folder` or `restore`, not both.")
    if edit.restore_to and (edit.folder not in HIDDEN or edit.restore_to in HIDDEN):
        raise InvalidRequest("`restore_to` names another folder, beside a move to trash or spam.")
    if edit.add_tags & edit.remove_tags:
        raise InvalidRequest("A change cannot add and remove the same tag.")
    _tags(edit.add_tags | (edit.tags or frozenset()))
    await require_kind(plan, Kind.FOLDER, [edit.folder] if edit.folder else [])
    await require_kind(
        plan, Kind.TAG, edit.add_tags | edit.remove_tags | (edit.tags or frozenset())
    )


def moved(plan: Plan, old: MessageState, folder: int) -> MessageState:
    if folder == old.folder:
        return old
    previous = old.previous_folder if old.folder in HIDDEN else untimed(old).folder
    return replace(
        old,
        folder=folder,
        previous_folder=previous,
        entered_seq=plan.seq,
        entered_at=plan.now,
        was_moved=True,
        deleted=False,  # or an app's next EXPUNGE would destroy what was just filed
        timer=None,
        woke_at=0,
    )


def untimed(state: MessageState) -> MessageState:
    """The state to go back to. A timer that has ended stays ended, so the message goes home."""
    return replace(state, folder=state.timer.home, timer=None) if state.timer else state


def marked(old: MessageState, edit: Edit) -> MessageState:
    tags = set(old.tags if edit.tags is None else edit.tags)
    return replace(
        old,
        seen=old.seen if edit.seen is None else edit.seen,
        starred=old.starred if edit.starred is None else edit.starred,
        answered=old.answered if edit.answered is None else edit.answered,
        tags=_tags((tags | edit.add_tags) - edit.remove_tags),
    )


def _tags(tags: Iterable[int]) -> tuple[int, ...]:
    distinct = tuple(sorted(set(tags)))
    if len(distinct) > MAX_TAGS:
        raise TooManyTags
    return distinct
