"""The folders, tags and keywords of a backup, and what has become of each in the live account."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Self

from msgspec.structs import replace

from mailstore.errors import InvalidRequest, NotFound
from mailstore.mail.commit.plan import Plan
from mailstore.mail.commit.queue import commit
from mailstore.mail.model.folders import folded
from mailstore.mail.model.ids import Ids
from mailstore.mail.model.values import BUILT_IN, INBOX, NO_PARENT, Collection, Kind, MessageState
from mailstore.mail.reads.reading import read
from mailstore.mail.storage.catalog import all_with_keywords, find_keyword, find_named, name_key
from mailstore.mail.storage.worker import AccountStore
from mailstore.mail.writes import collections


@dataclass(frozen=True, slots=True)
class Tree:
    """The collections of a backup, by number."""

    every: dict[int, Collection]

    @classmethod
    def of(cls, stored: Iterable[Collection]) -> Self:
        return cls({each.number: each for each in stored if not each.deleted} | BUILT_IN)

    def line(self, number: int) -> list[int]:
        """From the top down to this one."""
        return [] if number == NO_PARENT else [*self.line(self.every[number].parent), number]

    def path(self, number: int) -> str:
        return "/".join(self.every[each].name for each in self.line(number))

    def folder_and_below(self, name: str) -> set[int]:
        """The folder that a person means by `name`, or by `Parent/Child`, and its subfolders."""
        folders = [n for n, each in self.every.items() if each.kind is Kind.FOLDER]
        found = [n for n in folders if folded(self.path(n)) == folded(name)]
        found = found or [n for n in folders if folded(self.every[n].name) == folded(name)]
        if not found:
            raise NotFound(f"The account had no folder {name!r} at the time of this backup.")
        if found[1:]:
            raise InvalidRequest(f"{name!r} could mean {' or '.join(map(self.path, found))}.")
        return {n for n in folders if found[0] in self.line(n)}


async def counterparts(store: AccountStore, tree: Tree, ids: Ids) -> dict[int, int]:
    """Live numbers by the backup's: the same collection under any name, or else its namesake."""
    live, head = await read(store, all_with_keywords)
    live_ids = Ids(store.account, head.epoch)
    by_id = {live_ids.collection(each.number): each.number for each in live}
    by_name = {name_key(each.kind, each.name, each.parent): each.number for each in live}
    by_keyword = {folded(e.keyword): e.number for e in live if e.number not in BUILT_IN}
    found = {NO_PARENT: NO_PARENT}
    for number in sorted(tree.every, key=lambda number: len(tree.line(number))):
        then = tree.every[number]
        same = by_id.get(ids.collection(number))
        if same is None and then.parent in found:
            same = by_name.get(name_key(then.kind, then.name, found[then.parent]))
        if same is None and then.kind is Kind.KEYWORD:
            same = by_keyword.get(folded(then.keyword))
        if same:
            found[number] = same
    return found


def missing(tree: Tree, needed: Iterable[int], known: dict[int, int]) -> list[int]:
    """Those to be made, each after its parent."""

    def unknown_line(number: int) -> Iterator[int]:
        if number not in known:
            yield from unknown_line(tree.every[number].parent)
            yield number

    every = sorted(set(needed) & tree.every.keys())
    return list(dict.fromkeys(each for number in every for each in unknown_line(number)))


async def make(store: AccountStore, then: Collection, parent: int) -> int:
    number, _ = await commit(store, partial(_make, then, parent))
    return number


async def _make(then: Collection, parent: int, plan: Plan) -> int:
    if then.kind is Kind.KEYWORD:
        return await collections.ensure_keyword(plan, then.keyword)
    if found := await find_named(plan, then.kind, then.name, parent):
        return found
    is_free = then.kind is Kind.TAG and not await find_keyword(plan, then.keyword)
    keyword = then.keyword if is_free else ""
    made = await collections.create(plan, then.kind, then.name, parent, keyword=keyword)
    plan.set_collection(
        made.number, replace(made, subscribed=then.subscribed, sort_order=then.sort_order)
    )
    return made.number


def refiled(then: MessageState, known: dict[int, int]) -> MessageState:
    """A snooze goes on. Scheduled mail may have been sent since, and so becomes a draft."""
    folder, timer = known[then.folder], then.timer
    if timer and timer.action == "send":
        folder, timer = timer.home, None
    return MessageState(
        folder=folder,
        timer=timer and replace(timer, home=known.get(timer.home, INBOX)),
        previous_folder=known.get(then.previous_folder, INBOX),
        tags=tuple(sorted({known[tag] for tag in then.tags if tag in known})),
        keywords=tuple(sorted({known[word] for word in then.keywords if word in known})),
        seen=then.seen,
        starred=then.starred,
        answered=then.answered,
        draft=then.draft,
        deleted=then.deleted,
        sent_by=then.sent_by,
    )
