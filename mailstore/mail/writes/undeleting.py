"""Bringing back destroyed mail and deleted folders, as operations on a plan."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from mailstore.mail.commit.plan import Plan
from mailstore.mail.commit.preloading import preload
from mailstore.mail.model import derived
from mailstore.mail.model.derived import Derived
from mailstore.mail.model.destroyed import DeletedFolder, Kept, origin_of
from mailstore.mail.model.summaries import summary_of
from mailstore.mail.model.uids import flags_of
from mailstore.mail.model.values import INBOX, NO_PARENT, Kind, MessageRecord, MessageState
from mailstore.mail.storage import destroyed
from mailstore.mail.storage.catalog import find_named
from mailstore.mail.storage.rows import pack
from mailstore.mail.writes import by_uid, collections, filing, keeping, messages, renumbering
from mailstore.schema.tables.mail import FINGERPRINTS
from mailstore.schema.tables.undelete import DELETED_FOLDERS
from mailstore.schema.tables.writing import DRAFTS


async def bring_back(
    plan: Plan,
    made: Mapping[int, Derived],
    folders: Mapping[int, DeletedFolder],
    *,
    quota: int | None,
) -> list[MessageRecord]:
    """Files those that are still kept as new messages. `made` is what their bytes derive to.

    One that the deletion of one of `folders` put in the trash goes back to that folder.
    """
    found = await destroyed.kept(plan, made)
    await preload(plan, links=[link for number in found for link in made[number].links.all])
    prints = [(k.fixed.fingerprint,) for k in found.values() if k.fixed.fingerprint]
    await plan.rows(FINGERPRINTS, prints)
    records = []
    for number, kept in found.items():
        messages.require_room(plan.head, kept.fixed.size, quota)
        folder = await home_of(plan, origin_of(messages.untimed(kept.state), folders))
        records.append(await _file(plan, kept, made[number], folder))
    await keeping.take(plan, found.values())
    renumbering.note(plan, list(zip(found.values(), records, strict=True)))
    return records


async def move_back(
    folders: Mapping[int, DeletedFolder], numbers: Sequence[int], plan: Plan
) -> None:
    """Takes out of the trash what the deletion of `folders` put there."""
    states = {}
    for number, record in (await plan.records(numbers)).items():
        if (origin := origin_of(record.state, folders)) in folders:
            states[number] = messages.moved(plan, record.state, await home_of(plan, origin))
    await filing.refile(plan, states)


async def home_of(plan: Plan, folder: int) -> int:
    """Where the mail of `folder` belongs now. A deleted one comes back, with those above it.

    If another has taken its name, that one takes its place. If it is forgotten, the inbox does.
    """
    way: list[DeletedFolder] = []
    while folder != NO_PARENT and not await collections.stands(plan, folder):
        deleted = await destroyed.deleted_folder(plan, folder)
        if deleted is None and not way:
            return INBOX
        way += [deleted] if deleted else []
        folder = deleted.parent if deleted else NO_PARENT
    for deleted in reversed(way):
        taken = await find_named(plan, Kind.FOLDER, deleted.name, folder)
        folder = taken or await collections.revive(plan, deleted, folder)
    return folder


async def note_back(numbers: Sequence[int], plan: Plan) -> None:
    """These folders have all of their mail again, and are no longer among the deleted."""
    for number in numbers:
        deleted = await destroyed.deleted_folder(plan, number)
        if deleted and not deleted.is_back:
            await home_of(plan, number)
            plan.put(DELETED_FOLDERS, (number, pack(replace(deleted, is_back=True))))


async def _file(plan: Plan, kept: Kept, made: Derived, folder: int) -> MessageRecord:
    record = derived.renewed(kept.record, made)
    fixed, number = record.fixed, plan.head.next_message
    plan.head = replace(plan.head, next_message=number + 1)
    if fixed.fingerprint and await plan.row(FINGERPRINTS, (fixed.fingerprint,)):
        fixed = replace(fixed, fingerprint=None)  # it has been imported again
    if draft_id := summary_of(record.summary).draft_id:
        plan.put(DRAFTS, (draft_id, number, *kept.draft_links))
    state = await _state(plan, kept.state, folder)
    return await filing.insert(plan, MessageRecord(number, made.summary, fixed, state), made.links)


async def _state(plan: Plan, old: MessageState, folder: int) -> MessageState:
    """Its time in the trash begins anew, or the next sweep would destroy it again."""
    unsent = old.delivery.unsent if old.delivery else ()
    is_settled = all(one.status in ("failed", "cancelled") for one in unsent)
    return replace(
        await by_uid.with_flags(plan, messages.moved(plan, old, folder), flags_of(old)),
        uid=0,
        deleted=False,
        timer=None,
        entered_seq=plan.seq,
        entered_at=plan.now,
        delivery=old.delivery if is_settled else None,  # nothing would bring it up to date
    )
