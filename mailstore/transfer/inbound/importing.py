"""Brings a stream of mail into a mailbox.

Three things go on at once: other processes parse batch n + 2, the bodies of batch n + 1 are
written, and batch n is committed. A message's origin is part of the commit that adds it, so an
import that was cut short is simply run again, as a top-up.
"""

import asyncio
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import partial

from mailstore.errors import OverQuota
from mailstore.mail.model.origins import Link
from mailstore.mail.model.values import Kind
from mailstore.mail.storage import bodies
from mailstore.mail.storage.worker import AccountStore
from mailstore.search.indexing.feed import Feed
from mailstore.transfer.collections import Numbers, choose_folder, paths_of
from mailstore.transfer.found import Choice, NamePath, Notice, Position, Skipped, Source
from mailstore.transfer.inbound.adding import Adder, Sorted
from mailstore.transfer.inbound.batches import ImportBatch
from mailstore.transfer.inbound.indexing import feeding
from mailstore.transfer.inbound.parsing import parsing, spare_cores
from mailstore.transfer.inbound.processes import process_pool, run
from mailstore.transfer.top_up import folders, sightings
from mailstore.transfer.top_up.following import Follower
from mailstore.transfer.top_up.history import History, load_history, source_id
from mailstore.transfer.top_up.matching import Match, Matcher
from mailstore.transfer.top_up.numbering import Numberings
from mailstore.transfer.top_up.sightings import Survey

# Where any folder will do, mail that the survey has not reached is matched as it comes. So a
# server need not take in the survey of a huge upload, which would stop its event loop.
_SURVEYED = 20_000

_NOT_WHOLE = Notice("Nothing was deleted, because the source could not be read whole.")
_NOTHING_FOUND = Notice("Nothing was deleted, because no folder or mail was found in the source.")


class Mode(Enum):
    TOP_UP = auto()  # adds the mail and the marks that are new in the source
    MIRROR = auto()  # also follows its moves, renames, removed marks and deletions
    RESTORE = auto()  # adds what the account does not hold now, and changes nothing else


@dataclass(frozen=True, slots=True)
class Tally:
    """Each message of the source is in one of the first three."""

    added: int = 0
    already_there: int = 0
    skipped: int = 0
    position: Position | None = None
    updated: int = 0  # in their flags or tags
    moved: int = 0
    deleted: int = 0
    renumbered: int = 0  # of the source's and the account's: those that could not keep their UIDs


async def import_mail(
    store: AccountStore,
    source: Source,
    *,
    name: str = "",
    mode: Mode = Mode.TOP_UP,
    in_any_folder: bool = False,
    folder: str | int | None = None,
    index: bool = True,
    reader: ProcessPoolExecutor | None = None,
    on_progress: Callable[[Tally], None] = lambda tally: None,
    on_choice: Callable[[Choice], None] = lambda choice: None,
    on_skipped: Callable[[Skipped], None] = lambda skipped: None,
    on_notice: Callable[[Notice], None] = lambda notice: None,
) -> Tally:
    """Imports what `source()` yields. Runs with the same `name` and `folder` are of one source.

    `folder`, a name or a number, takes the mail for which the source names none. With
    `in_any_folder`, a message is already there wherever the account has it. Without `index`, the
    first search has to read the mail again. Given a `reader` of one process, this starts no other.
    """
    default = folder if isinstance(folder, int) else await choose_folder(store, folder)
    history = await load_history(store, of_all_mail=mode is Mode.RESTORE)
    path = paths_of(history.collections, Kind.FOLDER)[default]
    id, parsers = source_id(name, path), 0 if reader else spare_cores()
    async with AsyncExitStack() as stack:
        feed = await stack.enter_async_context(feeding(store, apart=parsers > 0)) if index else None
        reader = reader or await stack.enter_async_context(process_pool(1, interrupt=True))
        most = _SURVEYED if in_any_folder else None
        survey = await _survey(reader, source, path, history, id, most)
        matcher = await asyncio.to_thread(
            Matcher, id, history, survey, names_folder=bool(folder), in_any_folder=in_any_folder
        )
        links = await folders.relink(store, history, matcher)
        numbers = Numbers(store, id, (path, default), links, history.collections)
        if mode is Mode.MIRROR:
            await folders.follow_renames(store, id, numbers, links)
        listeners = _Listeners(on_progress, on_choice, on_skipped, on_notice)
        job = _Import(store, mode, history, matcher, numbers, feed, listeners)
        seen = partial(sightings.unsettled, source, path, set(matcher.settled))
        async with parsing(seen, reader, index=index, parsers=parsers) as batches:
            try:
                async for batch in batches:
                    await job.take(batch)
            finally:
                await job.committing
        await job.finish(survey, links)
    return job.tally


async def _survey(
    reader: ProcessPoolExecutor,
    source: Source,
    default: NamePath,
    history: History,
    id: bytes,
    most: int | None,
) -> Survey:
    """The first import of an account needs none."""
    if not any(history.origins.values()):
        return Survey()
    had_mail = {origin.folder for each in history.origins.values() for origin in each}
    numbered = {(origin.folder, origin.uid_validity) for origin in history.origins.get(id, ())}
    return await run(reader, partial(sightings.survey, source, default, had_mail, numbered, most))


@dataclass(frozen=True, slots=True)
class _Listeners:
    on_progress: Callable[[Tally], None]
    on_choice: Callable[[Choice], None]
    on_skipped: Callable[[Skipped], None]
    on_notice: Callable[[Notice], None]


class _Import:
    def __init__(
        self,
        store: AccountStore,
        mode: Mode,
        history: History,
        matcher: Matcher,
        numbers: Numbers,
        feed: Feed | None,
        listeners: _Listeners,
    ) -> None:
        self._store, self._mode, self._matcher, self._numbers = store, mode, matcher, numbers
        self._feed, self._listeners = feed, listeners
        places = {match.origin.number: place for place, match in matcher.settled.items()}
        self._numberings = Numberings(store, numbers, places, listeners.on_notice)
        self._adder = Adder(store, history.fingerprints, matcher, numbers, self._numberings)
        self._follower = Follower(store, history, matcher, numbers, self._numberings)
        self._is_whole = True
        self.tally = Tally()
        self.committing = asyncio.create_task(asyncio.sleep(0))

    async def take(self, batch: ImportBatch) -> None:
        """Writes the bodies of a batch, and starts its commit when the one before has ended."""
        for choice in batch.choices:
            self._numberings.note(choice)
            self._listeners.on_choice(choice)
        for notice in batch.notices:
            self._listeners.on_notice(notice)
        self._is_whole &= batch.is_whole
        numbers = self._numbers
        numbers.tag_keywords |= batch.tag_keywords
        numbers.unsubscribed.update(batch.unsubscribed)
        await numbers.ensure_listed(Kind.FOLDER, batch.folders)
        await numbers.ensure_listed(Kind.TAG, batch.tags)
        if self._mode is not Mode.RESTORE:
            self._count(Counter(renumbered=await self._numberings.open(batch.numberings)))
        messages, batch.messages = batch.messages, []
        mail = await self._adder.sort(messages)
        count = len(messages) + batch.settled
        del messages  # and with them the large bodies
        try:
            await asyncio.shield(self.committing)  # an import that is cancelled still counts it
        except OverQuota:
            await bodies.discard(self._store, [new.body for new in mail.new])
            raise
        self.committing = asyncio.create_task(self._commit(batch, count, mail))

    async def finish(self, survey: Survey, links: Sequence[Link]) -> None:
        before = self.tally
        await self._adder.split_segments()
        await self._follow(list(self._matcher.settled.values()), self._mode)
        await self._numberings.close()
        if self._mode is Mode.MIRROR:
            await self._follow_deletions(survey, links)
        if self.tally != before:
            self._listeners.on_progress(self.tally)

    async def _follow_deletions(self, survey: Survey, links: Sequence[Link]) -> None:
        matcher, tell = self._matcher, self._listeners.on_notice
        is_whole = survey.is_whole and self._is_whole
        if is_whole and survey.folders:
            self._count(Counter(deleted=await self._follower.delete_unseen()))
            await folders.follow_deletions(self._store, matcher.source, links, survey.folders)
            if left := len(matcher.unseen_of_kin()):
                text = "Mail that this source lacks stays if it came from another path or server"
                tell(Notice(f"{text} ({left} in all)."))
        elif matcher.unseen():
            tell(_NOTHING_FOUND if is_whole else _NOT_WHOLE)

    async def _commit(self, batch: ImportBatch, count: int, mail: Sorted) -> None:
        try:
            added, renumbered = await self._adder.add(mail)
        except OverQuota:
            await self._adder.split_segments()
            raise
        if self._feed:
            await self._feed.add((record, batch.extracts[digest]) for record, digest in added)
        await self._follow(mail.matches, self._mode)
        async for repeats in self._adder.repeats(mail):
            await self._follow(repeats, Mode.TOP_UP if self._mode is Mode.MIRROR else self._mode)
        self._count(
            Counter(
                added=len(added),
                already_there=count - len(added),
                skipped=len(batch.skipped),
                renumbered=renumbered,
            )
        )
        self.tally = replace(self.tally, position=batch.position or self.tally.position)
        for skipped in batch.skipped:
            self._listeners.on_skipped(skipped)
        self._listeners.on_progress(self.tally)

    async def _follow(self, matches: Sequence[Match], mode: Mode) -> None:
        if mode is not Mode.RESTORE:
            self._count(await self._follower.follow(matches, mirror=mode is Mode.MIRROR))

    def _count(self, counts: Counter[str]) -> None:
        sums = {name: getattr(self.tally, name) + count for name, count in counts.items()}
        self.tally = replace(self.tally, **sums)
