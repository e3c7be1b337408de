"""Exact copies within a folder become one message, which gets the flags and tags of them all."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace

from mailstore.mail.commit.plan import Plan
from mailstore.mail.commit.queue import commit
from mailstore.mail.model.preparing import PreparedMessage
from mailstore.mail.model.values import MAX_TAGS, ImportedMarks, Kind, MessageState
from mailstore.mail.storage.catalog import require_kind
from mailstore.mail.storage.redo import PlanTooLarge
from mailstore.mail.storage.worker import AccountStore
from mailstore.mail.writes import filing
from mailstore.mail.writes.intake import fingerprint_of, marks_of
from mailstore.schema.tables.mail import FINGERPRINTS


@dataclass(frozen=True, slots=True)
class Copy:
    """Which message was found, and the marks that it came with."""

    fingerprint: bytes
    marks: ImportedMarks


def marked_copies(found: Iterable[tuple[PreparedMessage, MessageState]]) -> set[Copy]:
    every = (Copy(fingerprint_of(prepared, to), marks_of(to)) for prepared, to in found)
    return {copy for copy in every if copy.marks != ImportedMarks()}


async def merge_copies(store: AccountStore, copies: Sequence[Copy]) -> None:
    """Gives each message the marks of its copies, except those that an import gave it before.

    So a second run does not bring back a star or a tag that the owner has taken off.
    """
    if not copies:
        return
    try:
        await commit(store, partial(_merge, copies), bulk=True)
    except PlanTooLarge:
        if len(copies) == 1:
            raise
        await merge_copies(store, copies[: len(copies) // 2])
        await merge_copies(store, copies[len(copies) // 2 :])


async def _merge(copies: Sequence[Copy], plan: Plan) -> None:
    rows = await plan.rows(FINGERPRINTS, {(copy.fingerprint,) for copy in copies})
    numbers = {key[0]: number for key, (_, number) in rows.items()}
    await require_kind(plan, Kind.TAG, {tag for copy in copies for tag in copy.marks.tags})
    states = {n: record.state for n, record in (await plan.records(numbers.values())).items()}
    for copy in copies:
        if number := numbers.get(copy.fingerprint):  # or it has been destroyed since
            states[number] = _merged(states[number], copy.marks)
    await filing.refile(plan, states)


def _merged(old: MessageState, marks: ImportedMarks) -> MessageState:
    given = old.imported
    if given is None:  # stored without that record, so its owner may have taken any mark off
        return old
    return replace(
        old,
        tags=_with_new(old.tags, marks.tags, given.tags),
        seen=old.seen or (marks.seen and not given.seen),
        starred=old.starred or (marks.starred and not given.starred),
        answered=old.answered or (marks.answered and not given.answered),
        draft=old.draft or (marks.draft and not given.draft),
        keywords=_with_new(old.keywords, marks.keywords, given.keywords),
        imported=ImportedMarks(
            tuple(sorted({*given.tags, *marks.tags})),
            given.seen or marks.seen,
            given.starred or marks.starred,
            given.answered or marks.answered,
            given.draft or marks.draft,
            tuple(sorted({*given.keywords, *marks.keywords})),
        ),
    )


def _with_new(held: Sequence[int], found: Sequence[int], given: Sequence[int]) -> tuple[int, ...]:
    new = [each for each in found if each not in given and each not in held]
    return tuple(sorted([*held, *new][:MAX_TAGS]))
