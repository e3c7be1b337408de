"""The task that imports what a user has uploaded.

It adds what the account does not hold in any folder, and changes nothing that is there. So a
worker that takes the task over from a dead one simply begins again, and mail apps keep their UIDs.
"""

import asyncio
import logging
import os
from functools import partial

from msgspec import json

from mailstore.accounts import directory
from mailstore.accounts.model import Account
from mailstore.errors import Conflict, MailstoreError, NotFound, OverQuota, TooLarge, TryLater
from mailstore.mail.model.values import INBOX, Kind
from mailstore.mail.reads.reading import read
from mailstore.mail.storage import origins
from mailstore.mail.storage.catalog import all_collections
from mailstore.mail.storage.worker import AccountStore, Worker
from mailstore.offloading import in_background
from mailstore.service.moving import uploaded
from mailstore.service.moving.uploaded import Import, Report, Stage
from mailstore.tasks.lease import Lease
from mailstore.transfer.collections import paths_of
from mailstore.transfer.disk.scratch import scratch_directory
from mailstore.transfer.found import Choice, Notice, Skipped
from mailstore.transfer.inbound.importing import Mode, Tally, import_mail
from mailstore.transfer.inbound.processes import ProcessEnded, limit_memory, process_pool, run
from mailstore.transfer.inbound.uploaded_files import copy_to_disk, mail_in, most_items, paths_in
from mailstore.transfer.top_up.history import source_id

log = logging.getLogger(__name__)

_AT_ONCE = 2  # small imports in one worker, and as many large ones
_SMALL_BYTES = 64 << 20
_READER_BYTES = 2 << 30  # of memory
_ATTEMPTS = 8  # without progress
_PAUSE = 1.0  # seconds between two reports
_MAX_SENTENCES, _MAX_SENTENCE = 100, 400
_STEPS, _COPYING_STEPS = 10_000, 1000  # of progress

_KEPT = "What was added stays, and importing the files again adds only the rest."


class Importer:
    """The handler. A small import never waits for a large one."""

    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._small, self._large = asyncio.Semaphore(_AT_ONCE), asyncio.Semaphore(_AT_ONCE)

    async def __call__(self, lease: Lease) -> None:
        account = await _account(self._worker, lease)
        store = AccountStore(self._worker, account.id, quota=account.quota)
        of = await uploaded.latest(store)
        if of is None or of.task != lease.task.id:
            return  # it was cancelled, and another has taken its place
        turn = self._small if of.size <= _SMALL_BYTES else self._large
        try:
            if not uploaded.report_in(lease.state).has_ended:
                with in_background():
                    await _Attempt(store, lease, of).run(turn)
        except TryLater as error:
            raise TryLater(error.user_message or str(error), error.retry_after) from error
        except MailstoreError:
            await uploaded.discard(store, of)
            raise
        await uploaded.discard(store, of)


class _Attempt:
    def __init__(self, store: AccountStore, lease: Lease, of: Import) -> None:
        self._store, self._lease, self._of = store, lease, of
        self._report = Report()
        self._steps = 0
        self._source = lease.state.checkpoint  # that of the origins which this import writes
        self._earlier = 0  # messages that were added by the attempts before

    async def run(self, turn: asyncio.Semaphore) -> None:
        self._report.added = self._earlier = await self._count_added()
        work = asyncio.create_task(self._import(turn))
        try:
            ending = await self._watch(work)
        except MailstoreError:
            await self._conclude(work, "waiting")
            raise
        finally:
            await _stop(work)
        await self._conclude(work, ending)

    async def _watch(self, work: asyncio.Task[None]) -> Stage:
        """Reports on the work until it ends, or its owner cancels it or is suspended."""
        of: Import | None = self._of
        while of and of.id == self._of.id and not of.is_cancelled:
            if (await _account(self._store.worker, self._lease)).suspended:
                raise Conflict(f"The account was suspended, so the import stopped. {_KEPT}")
            await asyncio.wait([work], timeout=_PAUSE)
            if work.done():
                work.result()
                return "done"
            await self._save()
            of = await uploaded.latest(self._store)
        return "cancelled"

    async def _conclude(self, work: asyncio.Task[None], stage: Stage) -> None:
        await _stop(work)
        self._report.stage = stage
        self._report.added = await self._count_added()  # with those of a batch that was cut short
        await self._save()

    async def _import(self, turn: asyncio.Semaphore) -> None:
        if self._lease.state.attempts > _ATTEMPTS:
            raise MailstoreError(f"The server tried several times, and could not finish. {_KEPT}")
        try:
            async with turn:
                await self._read_files()
        except OverQuota:
            raise OverQuota(f"The mailbox is full, so the import stopped. {_KEPT}") from None
        except MemoryError:
            raise TooLarge(f"The files hold too much. Import them in parts. {_KEPT}") from None
        except ProcessEnded:
            raise TryLater("Reading the files was interrupted, and will begin again.") from None
        except NotFound:
            raise TryLater("A folder or tag was deleted meanwhile, and is made again.") from None
        except OSError as error:
            log.warning("The files of an import could not be put on disk: %s", error)
            raise TryLater("The server has no room for the files at the moment.", 30) from None

    async def _read_files(self) -> None:
        store, of = self._store, self._of
        self._report.stage = "importing"
        await self._note_source()
        # The directory goes first, which ends the process if it is still reading.
        async with process_pool(1, interrupt=True) as reader, scratch_directory() as top:
            async for copied in copy_to_disk(store, of, top):
                self._steps = _COPYING_STEPS * copied // of.size
            await run(reader, partial(_confine, _READER_BYTES))
            # An mbox that is found in a directory names a folder, and one that is given does not.
            paths = [path if of.folder else path.parent for path in paths_in(top, of)]
            await import_mail(
                store,
                partial(mail_in, top, paths, most_items(of)),
                name=of.id,
                mode=Mode.RESTORE,
                in_any_folder=True,
                folder=of.folder,
                index=False,  # the worker's indexer follows its commits
                reader=reader,
                on_progress=self._note_tally,
                on_choice=self._note_choice,
                on_skipped=self._note_skipped,
                on_notice=self._note,
            )
        self._steps = _STEPS

    async def _note_source(self) -> None:
        every, _ = await read(self._store, all_collections)
        path = paths_of(every, Kind.FOLDER).get(self._of.folder or INBOX)
        if path is None:
            raise Conflict(f"The folder for this import has been deleted. {_KEPT}")
        self._source = source_id(self._of.id, path)
        await self._lease.save(checkpoint=self._source)

    async def _count_added(self) -> int:
        if not self._source:
            return 0
        rows, _ = await read(
            self._store, lambda snapshot: origins.rows_of_kind(snapshot, origins.MAIL, self._source)
        )
        return await asyncio.to_thread(sum, (len(origins.origins_of(row[-1])) for row in rows))

    async def _save(self) -> None:
        done, result = max(self._steps, self._lease.state.done), json.encode(self._report)
        if (done, result) != (self._lease.state.done, self._lease.state.result):
            await self._lease.save(done=done, total=_STEPS, result=result)

    def _note_tally(self, tally: Tally) -> None:
        report = self._report
        report.added, report.skipped = self._earlier + tally.added, tally.skipped
        report.already_there = max(0, tally.already_there - self._earlier)
        if (at := tally.position) and at.total:
            self._steps = _COPYING_STEPS + (_STEPS - _COPYING_STEPS) * at.done // at.total

    def _note_choice(self, choice: Choice) -> None:
        name = "/".join(choice.source)
        if choice.lost_to is None and name.casefold() != choice.built_in.casefold():
            self._note(Notice(f"The mail of “{name}” is in {choice.built_in}."))

    def _note_skipped(self, skipped: Skipped) -> None:
        _add(self._report.reasons, f"{skipped.name[-_MAX_SENTENCE // 2 :]} {skipped.reason}.")

    def _note(self, notice: Notice) -> None:
        _add(self._report.notes, notice.text)


async def _account(worker: Worker, lease: Lease) -> Account:
    account = await directory.get(worker.engine, lease.account)
    if account is None:
        raise NotFound("This account was removed.")
    return account


def _confine(spare_bytes: int) -> None:
    """To call this the reader loads all its code, which at low priority could take minutes."""
    os.nice(10)
    limit_memory(spare_bytes)


def _add(sentences: list[str], sentence: str) -> None:
    if len(sentences) < _MAX_SENTENCES:
        sentences.append(sentence[:_MAX_SENTENCE].encode(errors="replace").decode())


async def _stop(work: asyncio.Task[None]) -> None:
    work.cancel()
    await asyncio.gather(work, return_exceptions=True)
