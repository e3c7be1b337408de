"""Which messages a query matches: the index answers for words, and `members` for the rest."""

import asyncio
import re
from collections.abc import Mapping
from dataclasses import dataclass

from pyroaring import BitMap

from mailstore.mail.model.facts import collections_of, sets_of
from mailstore.mail.model.folders import folded
from mailstore.mail.model.orders import sort_text
from mailstore.mail.model.values import (
    ALL,
    BUILT_IN,
    HIDDEN,
    UNREAD,
    Collection,
    Kind,
    MessageState,
)
from mailstore.mail.storage import bitmaps
from mailstore.mail.storage.catalog import all_collections
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.search.query.index import Index, to_array, to_bitmap
from mailstore.search.text.syntax import (
    ANYWHERE,
    And,
    Compare,
    Condition,
    In,
    Not,
    Or,
    Phrase,
    Query,
    Unread,
    conditions,
)

_HIDDEN_BY_ID = {BUILT_IN[number].name.lower(): number for number in HIDDEN}
_SEPARATORS = re.compile(r"[\s/-]+")


@dataclass(frozen=True, slots=True)
class Matches:
    numbers: BitMap
    cut_short: bool
    searched: list[BitMap]  # the messages of each collection that was searched
    query: Query
    found: Mapping[Condition, BitMap]
    sets: Mapping[Condition, list[int]]  # for the conditions on how a message is filed

    def among(self, states: Mapping[int, MessageState], collection: int) -> BitMap:
        """Those of some messages that would match, if they were filed like this."""
        reached = set(reach(self.query, collection))
        listed = BitMap(n for n, f in states.items() if reached.intersection(collections_of(f)))
        held = {number: set(sets_of(states[number])) for number in listed}
        refound = {
            condition: BitMap(number for number in listed if held[number].intersection(sets))
            for condition, sets in self.sets.items()
        }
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
    sets: dict[Condition, list[int]] = {c: _meant(snapshot, c, known) for c in names}
    return sets | {Unread(): [UNREAD]} if Unread() in asked else sets


def unknown_names(sets: Mapping[Condition, list[int]]) -> list[str]:
    return [
        f"There is no folder or tag {condition.collection[:64]!r}."
        for condition, meant in sets.items()
        if isinstance(condition, In) and not meant
    ]


async def match(snapshot: Snapshot, index: Index, query: Query, listed: list[BitMap]) -> Matches:
    everything = BitMap().union(*listed)
    distinct = list({condition for condition, _ in conditions(query)})
    sets = await sets_named(snapshot, query)

    async def answer(condition: Condition) -> tuple[BitMap, bool]:
        match condition:
            case Phrase():
                return await index.find(condition)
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
    return Matches(_combine(query, found, everything), cut_short, listed, query, found, sets)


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


def _meant(snapshot: Snapshot, condition: In, known: list[Collection]) -> list[int]:
    """The collections with that id; or else that path, that name, or something like either."""
    by_number = {collection.number: collection for collection in known}
    if (number := snapshot.ids.find_collection(condition.collection)) in by_number:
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
