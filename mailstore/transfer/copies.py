"""Exact copies within a folder become one message, which gets the flags and tags of them all."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace

from mailstore.mailbox import filing
from mailstore.mailbox.arrivals import Arrival
from mailstore.mailbox.collections import require
from mailstore.mailbox.commit import commit
from mailstore.mailbox.intake import fingerprint_of, marks_of
from mailstore.mailbox.model import MAX_TAGS, Filing, Imported, Kind
from mailstore.mailbox.plan import Plan
from mailstore.mailbox.redo import PlanTooLarge
from mailstore.mailbox.worker import Mailbox
from mailstore.schema.tables.mailbox import FINGERPRINTS


@dataclass(frozen=True, slots=True)
class Copy:
    """Which message was found, and the marks that it came with."""

    fingerprint: bytes
    marks: Imported


def marked_copies(found: Iterable[tuple[Arrival, Filing]]) -> set[Copy]:
    every = (Copy(fingerprint_of(arrival, to.folder), marks_of(to)) for arrival, to in found)
    return {copy for copy in every if copy.marks != Imported()}


async def merge_copies(mailbox: Mailbox, copies: Sequence[Copy]) -> None:
    """Gives each message the marks of its copies, except those that an import gave it before.

    So a second run does not bring back a star or a tag that the owner has taken off.
    """
    if not copies:
        return
    try:
        await commit(mailbox, partial(_merge, copies), bulk=True)
    except PlanTooLarge:
        if len(copies) == 1:
            raise
        await merge_copies(mailbox, copies[: len(copies) // 2])
        await merge_copies(mailbox, copies[len(copies) // 2 :])


async def _merge(copies: Sequence[Copy], plan: Plan) -> None:
    rows = await plan.rows(FINGERPRINTS, {(copy.fingerprint,) for copy in copies})
    numbers = {key[0]: number for key, (_, number) in rows.items()}
    await require(plan, Kind.TAG, {tag for copy in copies for tag in copy.marks.tags})
    filings = {n: header.filing for n, header in (await plan.headers(numbers.values())).items()}
    for copy in copies:
        if number := numbers.get(copy.fingerprint):  # or it has been destroyed since
            filings[number] = _merged(filings[number], copy.marks)
    await filing.refile(plan, filings)


def _merged(old: Filing, marks: Imported) -> Filing:
    given = old.imported
    if given is None:  # stored without that record, so its owner may have taken any mark off
        return old
    new_tags = [tag for tag in marks.tags if tag not in given.tags]
    added_tags = [tag for tag in new_tags if tag not in old.tags][: MAX_TAGS - len(old.tags)]
    return replace(
        old,
        tags=tuple(sorted((*old.tags, *added_tags))),
        seen=old.seen or (marks.seen and not given.seen),
        starred=old.starred or (marks.starred and not given.starred),
        answered=old.answered or (marks.answered and not given.answered),
        imported=Imported(
            tuple(sorted((*given.tags, *new_tags))),
            given.seen or marks.seen,
            given.starred or marks.starred,
            given.answered or marks.answered,
        ),
    )
