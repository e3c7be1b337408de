"""Destroyed mail and deleted folders, for as long as they can be brought back.

A destroyed message is *kept* under its old number. It is still a holder of its body, and is in no
view, set, thread or count, so no read has to filter it out. *Erasing* it ends that. *Scrubbing*
follows, and takes its words out of whatever was derived from it.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct
from pyroaring import BitMap

from mailstore.errors import TooLarge
from mailstore.mail.model.ids import Ids
from mailstore.mail.model.values import TRASH, Collection, FixedFields, MessageRecord, MessageState

DEFAULT_DAYS = 14
CHUNK = 256  # places in one row of the index
MAX_CHOSEN = 10_000  # as many as one batch can destroy


class Entry(Struct, frozen=True, array_like=True, gc=False):
    """What the index says of a kept message. It has nothing of the content."""

    place: int  # in the order of destruction; places are dense, and never reused
    number: int
    seq: int
    at: int
    folder: int
    size: int
    is_superseded: bool = False  # by a copy in another folder, or by a later version of the draft


class Kept(Struct, frozen=True, array_like=True, gc=False):
    entry: Entry
    summary: bytes
    fixed: FixedFields
    state: MessageState
    draft_links: tuple[str, str] = ("", "")  # what a draft answers, and what it forwards

    @property
    def record(self) -> MessageRecord:
        return MessageRecord(self.entry.number, self.summary, self.fixed, self.state)


class Totals(Struct, frozen=True, array_like=True):
    next_place: int = 0
    total: int = 0
    size: int = 0
    # While `size` is over `bound`, no message from the number `full_at` on is kept.
    bound: int = 0
    full_at: int = 0
    erased: bytes = b""  # a bitmap of the messages that are yet to be scrubbed

    @property
    def unscrubbed(self) -> BitMap:
        return BitMap.deserialize(self.erased) if self.erased else BitMap()


class DeletedFolder(Struct, frozen=True, array_like=True):
    number: int
    name: str
    parent: int
    seq: int
    at: int
    total: int  # of the messages that it had
    uid_next: int
    is_back: bool = False  # with all of its mail; older kept mail may still need its name


class Choice(Struct, frozen=True, kw_only=True):
    """Which of what is kept. With nothing given, all of it."""

    numbers: tuple[int, ...] | None = None
    folder: int | None = None  # with its subfolders
    since: int | None = None


def choice_of(named: Sequence[str], ids: Ids) -> Choice:
    if len(named) > MAX_CHOSEN:
        raise TooLarge(f"A request may name at most {MAX_CHOSEN:,} ids.")
    return Choice(numbers=tuple(map(ids.message_number, named)))


def origin_of(state: MessageState, deleted: Mapping[int, DeletedFolder]) -> int:
    """A message's folder, or that one of `deleted` whose deletion put it in the trash."""
    left = deleted.get(state.previous_folder) if state.folder == TRASH else None
    return left.number if left and state.entered_seq >= left.seq else state.folder


def subtree(collections: Iterable[Collection | DeletedFolder], top: int) -> list[int]:
    """`top` and all that is inside it, each before its children."""
    children = defaultdict(list)
    for each in collections:
        children[each.parent].append(each.number)
    found = [top]
    for number in found:
        found += children.pop(number, ())
    return found


def is_earlier_version(old: MessageRecord, new: MessageRecord) -> bool:
    """Mail apps save a draft by appending it anew, and many give each version its own Message-ID.

    So this goes by what grows as someone types. To be blank tells little, unless they are close.
    """
    was, now = old.fixed, new.fixed
    is_close = abs(new.state.entered_at - old.state.entered_at) <= 3600
    return (
        old.number < new.number
        and now.subject.startswith(was.subject)
        and now.recipient.startswith(was.recipient)
        and (is_close or (was.subject != b"" and was.subject == now.subject))
    )
