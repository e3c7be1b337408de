"""Changing messages by their keywords' names, and destroying them, as operations on a plan.

Each message is named with its thread. One that a merge has moved to another is not found.
"""

import asyncio
from collections.abc import Iterable, Mapping, Sequence
from functools import partial

from msgspec.structs import replace

from mailstore.errors import MailstoreError, StoreError
from mailstore.mail.commit.plan import Plan
from mailstore.mail.commit.preloading import preload
from mailstore.mail.model.ids import missing
from mailstore.mail.model.keywords import SYSTEM_KEYWORDS
from mailstore.mail.model.revisions import NotOneFolder, Revision, SetChange
from mailstore.mail.model.uids import Flags, flags_of
from mailstore.mail.model.values import DRAFTS, Kind, MessageRecord, MessageState
from mailstore.mail.storage.catalog import find_keyword, require_kind
from mailstore.mail.writes import by_uid, collections, filing, messages

Refusals = dict[int, MailstoreError]  # by message


async def revise(
    threads: Mapping[int, int],
    revisions: Mapping[int, Revision],
    numbers: Sequence[int],
    plan: Plan,
) -> Refusals:
    found, refusals = await _found(plan, threads, numbers)
    for record in found:
        try:
            with plan.all_or_nothing():
                state = await revised(plan, record.state, revisions[record.number])
                await filing.refile(plan, {record.number: state})
        except StoreError:
            raise
        except MailstoreError as error:
            refusals[record.number] = error
    return refusals


async def destroy(threads: Mapping[int, int], numbers: Sequence[int], plan: Plan) -> Refusals:
    """A client saves a draft as a mail app does, so a draft goes as one that was expunged."""
    found, refusals = await _found(plan, threads, numbers)
    drafts = (record for record in found if record.state.folder == DRAFTS)
    await filing.refile(plan, {each.number: replace(each.state, deleted=True) for each in drafts})
    await messages.destroy(plan, [record.number for record in found])
    return refusals


async def revised(plan: Plan, old: MessageState, revision: Revision) -> MessageState:
    folders = revision.folders.applied_to({old.folder})
    if len(folders) != 1:
        raise NotOneFolder(len(folders))
    (folder,) = folders
    await require_kind(plan, Kind.FOLDER, folders - {old.folder})
    flags = await _flags_after(plan, flags_of(old), revision.keywords)
    return messages.moved(plan, await by_uid.with_flags(plan, old, flags), folder)


async def _flags_after(plan: Plan, old: Flags, change: SetChange[str]) -> Flags:
    marks = change.applied_to({k for k, mark in SYSTEM_KEYWORDS.items() if getattr(old, mark)})
    gained = [await collections.ensure_keyword(plan, each) for each in _own(change.gained)]
    lost = await asyncio.gather(*map(partial(find_keyword, plan), _own(change.removed)))
    kept = old.keywords if change.only is None else ()
    return replace(
        old,
        **{mark: keyword in marks for keyword, mark in SYSTEM_KEYWORDS.items()},
        keywords=tuple(sorted({*kept, *gained}.difference(lost))),
    )


def _own(keywords: Iterable[str]) -> list[str]:
    return sorted(each for each in keywords if each not in SYSTEM_KEYWORDS)


async def _found(
    plan: Plan, threads: Mapping[int, int], numbers: Sequence[int]
) -> tuple[list[MessageRecord], Refusals]:
    await preload(plan, messages=numbers)
    records = (await plan.records(numbers)).values()
    found = [r for r in records if not r.state.deleted and r.state.thread == threads[r.number]]
    absent = set(numbers).difference(record.number for record in found)
    return found, {number: missing("message", plan.ids.message(number)) for number in absent}
