"""Carrying a source's changes over to the mail that it has brought before.

Only what differs from the origin's `given` is a change of the source's. So whatever the owner has
done here stays, unless the source has since changed that very mark. A plain top-up only adds
marks. It leaves the rest in `given`, where a later mirror finds it.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

from msgspec.structs import replace
from pyroaring import BitMap

from mailstore.mail.commit.plan import Plan
from mailstore.mail.commit.preloading import preload
from mailstore.mail.model.origins import Given, Origin
from mailstore.mail.model.values import INBOX, MAX_TAGS, Kind, MessageState
from mailstore.mail.storage.worker import AccountStore
from mailstore.mail.writes import filing, kept_uids, messages
from mailstore.mail.writes.origins import set_origins, set_uidls
from mailstore.mail.writes.steps import in_steps
from mailstore.transfer.collections import Numbers
from mailstore.transfer.found import Marks
from mailstore.transfer.top_up.history import History
from mailstore.transfer.top_up.matching import Match, Matcher
from mailstore.transfer.top_up.numbering import Numberings
from mailstore.transfer.top_up.sightings import Place, Sighting

_FLAGS = ("seen", "starred", "answered", "draft", "deleted")


@lru_cache(256)
def given_of(marks: Marks) -> Given:
    flags = frozenset(flag for flag in _FLAGS if getattr(marks, flag))
    return Given(marks.folder, flags, frozenset(marks.tags), frozenset(marks.keywords))


def origin_of(number: int, sighting: Sighting) -> Origin:
    folder, uid_validity, uid, *_ = sighting.place
    return Origin(number, sighting.digest, folder, uid_validity, uid, given_of(sighting.marks))


@dataclass(frozen=True, slots=True)
class _Change:
    origin: Origin  # as it is to be
    former_source: bytes | None  # kin that gives its origin up
    place: Place
    is_new_place: bool
    uidl: str
    folder: int | None = None
    flags: tuple[tuple[str, bool], ...] = ()
    added: frozenset[int] = frozenset()  # tags and keywords
    removed: frozenset[int] = frozenset()


class Follower:
    def __init__(
        self,
        store: AccountStore,
        history: History,
        matcher: Matcher,
        numbers: Numbers,
        numberings: Numberings,
    ) -> None:
        self._store, self._history, self._matcher = store, history, matcher
        self._numbers, self._numberings = numbers, numberings
        self._dead = BitMap(o.number for each in history.origins.values() for o in each)
        self._dead -= history.live

    async def follow(self, matches: Sequence[Match], *, mirror: bool) -> Counter[str]:
        """Counts the messages that were `updated`, `moved` and `renumbered`."""
        changes = {
            match.origin.number: await self._change(match, mirror)
            for match in matches
            if not self._is_unchanged(match)
        }

        async def step(numbers: Sequence[int], plan: Plan) -> Counter[str]:
            return await self._apply(plan, [changes[number] for number in numbers])

        done = Counter[str]()
        async for counts, _ in in_steps(self._store, BitMap(changes), step):
            done += counts
        return done

    async def delete_unseen(self) -> int:
        deleted = 0
        async for count, _ in in_steps(self._store, self._matcher.unseen(), self._delete):
            deleted += count
        return deleted

    async def _delete(self, numbers: Sequence[int], plan: Plan) -> int:
        await set_origins(plan, self._matcher.source, dict.fromkeys(numbers))
        own = [number for number in numbers if not self._matcher.is_shared(number)]
        return len(await messages.destroy(plan, own))

    def _is_unchanged(self, match: Match) -> bool:
        source, origin, (place, marks, _, uidl) = match
        return (
            source == self._matcher.source
            and place[:3] == (origin.folder, origin.uid_validity, origin.uid)
            and given_of(marks) == origin.given
            and uidl in ("", self._history.uidls.get(origin.number))
        )

    async def _change(self, match: Match, mirror: bool) -> _Change:
        source, origin, sighting = match
        matcher, numbers, now = self._matcher, self._numbers, given_of(sighting.marks)
        was = origin.given or now  # if that is not known, its owner may have taken any mark off
        was = replace(was, folder=matcher.renamed(source, was.folder))
        if not mirror or matcher.is_shared(origin.number):
            flags = was.flags | (now.flags - {"deleted"})
            now = Given(was.folder, flags, was.tags | now.tags, was.keywords | now.keywords)
        new = replace(origin_of(origin.number, sighting), digest=origin.digest, given=now)
        former = source if source != matcher.source and source in matcher.kin else None
        place = sighting.place
        is_new_place = place[1:3] != (origin.uid_validity, origin.uid)
        change = partial(_Change, new, former, place, is_new_place, sighting.uidl)
        if now == was or origin.number in self._dead:
            return change()
        is_moved = now.folder != was.folder
        gained = Marks(
            now.folder if is_moved else (),
            tuple(sorted(now.tags - was.tags)),
            keywords=tuple(sorted(now.keywords - was.keywords)),
            tag_keywords=sighting.marks.tag_keywords,
        )
        state = (await numbers.states([gained]))[gained]
        lost = (
            *(numbers.find(Kind.TAG, tag) for tag in was.tags - now.tags),
            *(numbers.find(Kind.KEYWORD, (word,)) for word in was.keywords - now.keywords),
        )
        return change(
            state.folder if is_moved else None,
            tuple((flag, flag in now.flags) for flag in now.flags ^ was.flags),
            frozenset(state.tags + state.keywords),
            frozenset(filter(None, lost)),
        )

    async def _apply(self, plan: Plan, changes: Sequence[_Change]) -> Counter[str]:
        by_number = {change.origin.number: change for change in changes}
        await set_origins(plan, self._matcher.source, {n: c.origin for n, c in by_number.items()})
        for former in {change.former_source for change in changes if change.former_source}:
            released = (n for n, change in by_number.items() if change.former_source == former)
            await set_origins(plan, former, dict.fromkeys(released))
        await preload(plan, messages=list(by_number))
        records = await plan.records(by_number)
        states = {n: await _changed(plan, r.state, by_number[n]) for n, r in records.items()}
        places = {n: (by_number[n].place, state.folder) for n, state in states.items()}
        uids = await self._numberings.take(plan, places)
        done = Counter[str]()
        for number, state in states.items():
            old = records[number].state
            if state != old:
                done["moved" if state.folder != old.folder else "updated"] += 1
            if number not in uids:
                await filing.refile(plan, {number: state})
                continue
            with kept_uids.place(plan, await plan.collection(state.folder), uids[number]):
                await filing.refile(plan, {number: state})
                if state.folder == old.folder:
                    await kept_uids.renumber(plan, (await plan.records([number]))[number])
        for number, record in (await plan.records(states)).items():
            change = by_number[number]
            if change.is_new_place or change.folder:
                done["renumbered"] += self._numberings.is_renumbered(change.place, record.state)
        in_inbox = (number for number, state in states.items() if state.folder == INBOX)
        await set_uidls(plan, {n: uidl for n in in_inbox if (uidl := by_number[n].uidl)})
        return done


async def _changed(plan: Plan, old: MessageState, change: _Change) -> MessageState:
    """A folder or a tag that its owner has deleted meanwhile is left out."""
    named = await plan.collections([*change.added, change.folder or old.folder])
    kinds = {number: each.kind for number, each in named.items() if not each.deleted}

    def edited(held: Sequence[int], kind: Kind) -> tuple[int, ...]:
        new = sorted(each for each in change.added if kinds.get(each) is kind and each not in held)
        kept = [each for each in held if each not in change.removed]
        return tuple(sorted([*kept, *new][:MAX_TAGS]))

    state = old
    if change.folder and change.folder in kinds:
        state = messages.moved(plan, old, change.folder)
    tags, keywords = edited(old.tags, Kind.TAG), edited(old.keywords, Kind.KEYWORD)
    return replace(state, tags=tags, keywords=keywords, **dict(change.flags))
