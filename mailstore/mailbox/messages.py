"""Adding, changing and destroying messages, as operations on a plan."""

from collections.abc import Iterable
from dataclasses import dataclass

from msgspec import Struct
from msgspec.structs import replace

from mailstore.errors import InvalidRequest, OverQuota, TooLarge
from mailstore.mailbox import filing
from mailstore.mailbox.arrivals import Arrival
from mailstore.mailbox.collections import require
from mailstore.mailbox.facts import collections_of
from mailstore.mailbox.model import HIDDEN, INBOX, MAX_TAGS, Filing, Header, Kind, Location, Traits
from mailstore.mailbox.plan import Plan


class Edit(Struct, frozen=True, kw_only=True):
    """A change to a message. None, or nothing, leaves that part as it is."""

    seen: bool | None = None
    starred: bool | None = None
    answered: bool | None = None
    folder: int | None = None
    restore: bool = False
    tags: frozenset[int] | None = None
    add_tags: frozenset[int] = frozenset()
    remove_tags: frozenset[int] = frozenset()
    restore_to: int | None = None


class Guard(Struct, frozen=True, kw_only=True):
    """What must hold of a message at the moment when a change to many reaches it."""

    seq: int | None = None  # it has been in its folder since this commit
    collection: int | None = None
    folder: int | None = None
    seen: bool | None = None
    starred: bool | None = None
    answered: bool | None = None

    def admits(self, filing: Filing) -> bool:
        return (
            (self.seq is None or filing.entered_seq <= self.seq)
            and self.collection in (None, *collections_of(filing))
            and self.folder in (None, filing.folder)
            and self.seen in (None, filing.seen)
            and self.starred in (None, filing.starred)
            and self.answered in (None, filing.answered)
        )


@dataclass(frozen=True, slots=True)
class Stored:
    """A new message whose body has been written, and where it is to go."""

    arrival: Arrival
    body: Location
    filing: Filing
    fingerprint: bytes | None = None


async def add(plan: Plan, new: Stored, *, quota: int | None, delivered: bool = False) -> Header:
    """`delivered` marks new mail that was neither imported nor written here."""
    arrival, wanted = new.arrival, new.filing
    if quota is not None and plan.head.usage + arrival.size > quota:
        raise OverQuota(f"The mailbox is full: its quota is {quota:,} bytes.")
    await require(plan, Kind.FOLDER, [wanted.folder])
    if wanted.tags:
        await require(plan, Kind.TAG, wanted.tags)
        wanted = replace(wanted, tags=_tags(wanted.tags))

    number = plan.head.next_message
    plan.head = replace(plan.head, next_message=number + 1)
    traits = Traits(
        arrival.received_at,
        arrival.size,
        arrival.sender,
        arrival.recipient,
        arrival.subject,
        new.body,
        new.fingerprint,
    )
    filed = replace(wanted, entered_seq=plan.seq, entered_at=plan.now)
    header = await filing.insert(
        plan, Header(number, arrival.summary, traits, filed), arrival.links
    )
    if delivered:
        plan.delivered.append(number)
        for hook in plan.mailbox.worker.delivery_hooks:
            hook(plan, header)
    return header


async def change(plan: Plan, numbers: Iterable[int], edit: Edit) -> list[Header]:
    """Edits those of the messages that exist, and gives them as they were."""
    await validate(plan, edit)
    headers = await plan.headers(numbers)
    homes = {h.filing.previous_folder for h in headers.values()} if edit.restore else set()
    found = await plan.collections(homes)
    standing = {n for n, home in found.items() if home.kind is Kind.FOLDER and not home.deleted}
    filings = {}
    for number, header in headers.items():
        old, folder = header.filing, edit.folder
        if edit.restore and old.folder in HIDDEN:
            folder = old.previous_folder if old.previous_folder in standing else INBOX
        new = moved(plan, marked(old, edit), folder or old.folder)
        filings[number] = replace(new, previous_folder=edit.restore_to) if edit.restore_to else new
    await filing.refile(plan, filings)
    return list(headers.values())


async def destroy(plan: Plan, numbers: Iterable[int]) -> list[Header]:
    """Destroys those of the messages that exist, and gives them as they were."""
    headers = list((await plan.headers(numbers)).values())
    await filing.remove(plan, headers)
    return headers


async def validate(plan: Plan, edit: Edit) -> None:
    if edit.restore and edit.folder:
        raise InvalidRequest("A change takes `folder` or `restore`, not both.")
    if edit.restore_to and (edit.folder not in HIDDEN or edit.restore_to in HIDDEN):
        raise InvalidRequest("`restore_to` names another folder, beside a move to trash or spam.")
    if edit.add_tags & edit.remove_tags:
        raise InvalidRequest("A change cannot add and remove the same tag.")
    _tags(edit.add_tags | (edit.tags or frozenset()))
    await require(plan, Kind.FOLDER, [edit.folder] if edit.folder else [])
    await require(plan, Kind.TAG, edit.add_tags | edit.remove_tags | (edit.tags or frozenset()))


def moved(plan: Plan, old: Filing, folder: int) -> Filing:
    if folder == old.folder:
        return old
    previous = old.previous_folder if old.folder in HIDDEN else old.folder
    return replace(
        old,
        folder=folder,
        previous_folder=previous,
        entered_seq=plan.seq,
        entered_at=plan.now,
        was_moved=True,
    )


def marked(old: Filing, edit: Edit) -> Filing:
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
        raise TooLarge(f"A message may have at most {MAX_TAGS} tags.")
    return distinct
