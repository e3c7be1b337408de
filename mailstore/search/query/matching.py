"""Which messages a query matches: the index answers for words, and `members` for the rest."""

import asyncio
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from pyroaring import BitMap

from mailstore.mail.model.facts import collections_of, sets_of
from mailstore.mail.model.folders import folded
from mailstore.mail.model.ids import Ids
from mailstore.mail.model.orders import sort_text
from mailstore.mail.model.uids import bitmap_of
from mailstore.mail.model.values import (
    ALL,
    BUILT_IN,
    HIDDEN,
    UNREAD,
    Collection,
    Kind,
    MessageState,
)
from mailstore.mail.storage import bitmaps, uid_indexes
from mailstore.mail.storage.catalog import all_collections
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.search.query.index import Index, to_array, to_bitmap
from mailstore.search.query.viewpoints import Viewpoint
from mailstore.search.text.syntax import (
    ANYWHERE,
    And,
    Compare,
    Condition,
    Flagged,
    In,
    Me,
    Not,
    Or,
    Phrase,
    Query,
    Unread,
    Word,
    conditions,
)
from mailstore.search.text.tokens import Field, address_word, subaddress_word

_HIDDEN_BY_ID = {BUILT_IN[number].name.lower(): number for number in HIDDEN}
_SEPARATORS = re.compile(r"[\s/-]+")
_NO_NUMBER = 1 << 32
_AT_ONCE = 16  # folders, or addresses


@dataclass(frozen=True, slots=True)
class Matches:
    numbers: BitMap
    cut_short: bool
    searched: list[BitMap]  # the messages of each collection that was searched
    query: Query
    found: Mapping[Condition, BitMap]
    sets: Mapping[Condition, list[int]]  # for the conditions on how a message is filed
    in_files: BitMap  # the messages with a file whose text has any word or phrase of the query

    def among(self, states: Mapping[int, MessageState], collection: int) -> BitMap:
        """Those of some messages that would match, if they were filed like this."""
        reached = set(reach(self.query, collection))
        listed = BitMap(n for n, f in states.items() if reached.intersection(collections_of(f)))
        held = {number: set(sets_of(states[number])) for number in listed}
        refound = {
            condition: BitMap(number for number in listed if held[number].intersection(sets))
            for condition, sets in self.sets.items()
        }
        for condition in self.found:
            if isinstance(condition, Flagged):
                refound[condition] = BitMap(n for n in listed if getattr(states[n], condition.flag))
        return _combine(self.query, {**self.found, **refound}, listed)


def reach(query: Query, collection: int) -> list[int]:
    """The collections to search. From `all`, a query reaches spam and trash by asking for them."""
    if collection != ALL:
        return [collection]
    named = {c.collection for c, wanted in conditions(query) if wanted and isinstance(c, In)}
    return [ALL, *(n for id, n in _HIDDEN_BY_ID.items() if id in named or ANYWHERE in named)]


async def searched(snapshot: Snapshot, query: Query, collection: int) -> list[BitMap]:
    listed = (bitmaps.listed_in(snapshot, each) for each in reach(query, collection))
    sets = await asyncio.gather(*listed)
    for each in sets:  # `members` may be a commit ahead of the head
        each.remove_range(snapshot.head.next_message, 1 << 32)
    return sets


async def sets_named(snapshot: Snapshot, query: Query) -> dict[Condition, list[int]]:
    """The sets of `members` that each condition on folders, tags and flags stands for."""
    asked = [condition for condition, _ in conditions(query)]
    names = [c for c in asked if isinstance(c, In) and c.collection != ANYWHERE]
    own = any(snapshot.ids.find_collection(c.collection) not in BUILT_IN for c in names)
    known = await all_collections(snapshot) if own else list(BUILT_IN.values())
    sets: dict[Condition, list[int]] = {c: meant(snapshot.ids, c, known) for c in names}
    return sets | {Unread(): [UNREAD]} if Unread() in asked else sets


def unknown_names(sets: Mapping[Condition, list[int]]) -> list[str]:
    return [
        f"There is no folder or tag {condition.collection[:64]!r}."
        for condition, numbers in sets.items()
        if isinstance(condition, In) and not numbers
    ]


def looks_in_files(condition: Condition) -> bool:
    return isinstance(condition, Phrase) and bool(condition.typed) and not condition.field


async def match(
    snapshot: Snapshot, index: Index, query: Query, viewpoint: Viewpoint, listed: list[BitMap]
) -> Matches:
    everything, in_files = BitMap().union(*listed), BitMap()
    distinct = list({condition for condition, _ in conditions(query)})
    sets = await sets_named(snapshot, query)

    async def answer(condition: Condition) -> tuple[BitMap, bool]:
        match condition:
            case Phrase() if index.files and looks_in_files(condition):
                (in_mail, cut), (attached, cut_there) = await asyncio.gather(
                    index.find(condition), index.find_in_files(condition)
                )
                if viewpoint.files_covered is not None:
                    attached.remove_range(min(viewpoint.files_covered, _NO_NUMBER), _NO_NUMBER)
                in_files.update(attached)
                return in_mail | attached, cut or cut_there
            case Phrase():
                return await index.find(condition)
            case Me(field):
                return await _addressed(index, field, viewpoint.addresses), False
            case Flagged(flag):
                return await _flagged(snapshot, flag), False
            case In(name) if name == ANYWHERE:
                return everything, False
            case In() | Unread():
                loads = (bitmaps.load_set(snapshot, n) for n in sets[condition])
                return BitMap().union(*await asyncio.gather(*loads)), False
            case Compare(column, bound, at_least):
                numbers = to_array(everything)
                values = (await index.column(column, numbers)).values
                return to_bitmap(numbers[(values >= bound) == at_least]), False

    answers = await asyncio.gather(*map(answer, distinct))
    found = {condition: numbers for condition, (numbers, _) in zip(distinct, answers, strict=True)}
    cut_short = any(cut for _, cut in answers)
    numbers = _combine(query, found, everything)
    return Matches(numbers, cut_short, listed, query, found, sets, in_files)


def words_for(addresses: Sequence[str]) -> list[Word]:
    """A field that has one of the addresses, with a `+suffix` or without, has one of these."""
    return [Word(word(each)) for each in addresses for word in (address_word, subaddress_word)]


async def _addressed(index: Index, field: Field, addresses: Sequence[str]) -> BitMap:
    words, found = words_for(addresses), BitMap()
    for start in range(0, len(words), _AT_ONCE):
        finds = (index.find(Phrase((word,), field)) for word in words[start : start + _AT_ONCE])
        found.update(*(numbers for numbers, _ in await asyncio.gather(*finds)))
    return found


async def _flagged(snapshot: Snapshot, flag: str) -> BitMap:
    """No set holds these, but each folder's UID index has the flags of its messages."""
    known = await all_collections(snapshot)
    folders = [each.number for each in known if each.kind is Kind.FOLDER and each.counts.total]
    found = BitMap()
    for start in range(0, len(folders), _AT_ONCE):
        loads = (uid_indexes.load_whole(snapshot, n) for n in folders[start : start + _AT_ONCE])
        for entries in await asyncio.gather(*loads):
            has_it = np.array([getattr(flags, flag) for flags in entries.palette], bool)
            found |= bitmap_of(entries.numbers[has_it[entries.flags]])
    return found


def _combine(query: Query, found: Mapping[Condition, BitMap], within: BitMap) -> BitMap:
    match query:
        case Not(part):
            return within - _combine(part, found, within)
        case And(parts):
            for part in parts:
                within = _combine(part, found, within)
            return within
        case Or(parts):
            return BitMap().union(*(_combine(part, found, within) for part in parts))
        case _:
            return within & found[query]


def meant(ids: Ids, condition: In, known: list[Collection]) -> list[int]:
    """The collections with that id; or else that path, that name, or something like either."""
    by_number = {collection.number: collection for collection in known}
    if (number := ids.find_collection(condition.collection)) in by_number:
        return [number]
    paths: dict[int, str] = {}
    for collection in known:
        above, path = by_number.get(collection.parent), collection.name
        while above and len(path) <= 2 * len(condition.collection):
            path = f"{above.name}/{path}"
            above = by_number.get(above.parent)
        paths[collection.number] = path
    for fold in (folded, _loosely):
        wanted = fold(condition.collection)
        found = [c for c in known if fold(paths[c.number]) == wanted]
        if found := found or [c for c in known if fold(c.name) == wanted]:
            preferred = [c for c in found if (c.kind is Kind.TAG) == condition.tag]
            return [collection.number for collection in preferred or found]
    return []


def _loosely(name: str) -> str:
    """Without accents, and as Gmail writes a label: with hyphens for spaces and slashes."""
    return b"-".join(map(sort_text, _SEPARATORS.split(name))).decode(errors="ignore")
