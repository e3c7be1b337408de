"""An export as the bytes of one ZIP, which are made only as fast as they are taken.

It holds what an export to a directory does, in the format mbox. A ZIP lists its files at its very
end, so no program takes one that was cut short for whole.
"""

import io
import time
import zipfile
from collections import defaultdict
from collections.abc import AsyncGenerator, Collection, Sequence
from contextlib import aclosing
from dataclasses import replace
from functools import partial
from typing import IO, Any

from pyroaring import BitMap

from mailstore.mail.model.values import MessageRecord
from mailstore.mail.reads.reading import read
from mailstore.mail.storage import bodies
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.mail.storage.worker import AccountStore
from mailstore.offloading import in_background, offload
from mailstore.service.spool import Spool
from mailstore.transfer.formats import manifest, mbox
from mailstore.transfer.found import Collections, NamePath
from mailstore.transfer.outbound.contents import Contents, contents_of, groups, records_of
from mailstore.transfer.outbound.writers import mbox_paths

_INCOMPLETE = "INCOMPLETE.txt"


async def zipped(
    store: AccountStore, folders: Collection[int] | None
) -> AsyncGenerator[bytes, None]:
    """Of those folders, or of all."""
    contents, _ = await read(store, contents_of)
    by_folder = await _by_folder(store, contents)
    chosen = {path for n, path in contents.folders.items() if folders is None or n in folders}
    paths, sink = mbox_paths(_with_parents(chosen)), _Sink()
    writer = _Writer(store, contents, sink)
    with zipfile.ZipFile(sink, "w") as archive:
        for folder, path in paths.items():
            numbers = by_folder[folder] if folder in chosen else BitMap()
            with archive.open(_member(path), "w", force_zip64=True) as file:
                async with aclosing(writer.write(file, numbers)) as pieces:
                    async for piece in pieces:
                        yield piece
        held = contents.collections
        if folders is not None:
            held = _narrowed(held, _with_parents(writer.tags))
        listed = manifest.encode(manifest.ExportManifest(held, paths))
        archive.writestr(_member(manifest.NAME), listed)
        if writer.lost:
            text = f"The server could not read some messages, which are missing: {writer.lost}.\n"
            archive.writestr(_member(_INCOMPLETE), text)
    yield sink.take()


class _Sink(io.BytesIO):
    """To `zipfile` it is a pipe, so that it never goes back to what has been taken."""

    def seek(self, *_: Any) -> int:
        raise io.UnsupportedOperation

    def tell(self) -> int:
        raise io.UnsupportedOperation

    def take(self) -> bytes:
        written = self.getvalue()
        super().seek(0)
        self.truncate(0)
        return written


class _Writer:
    def __init__(self, store: AccountStore, contents: Contents, sink: _Sink) -> None:
        self._store, self._contents, self._sink = store, contents, sink
        self.tags: set[NamePath] = set()  # of the mail that was written
        self.lost = 0  # messages whose bodies the store has lost

    async def write(self, file: IO[bytes], numbers: BitMap) -> AsyncGenerator[bytes, None]:
        """What waits for a slow client is on disk, and holds none of the worker's budget."""
        store = self._store
        async for records in records_of(store, numbers):
            for group in groups(records, lambda record: record.fixed.size):
                size = sum(record.fixed.size for record in group)
                with Spool() as spool:
                    async with store.worker.budget.for_mail(store.account, size):
                        await self._add(file, group, size)
                        await spool.write(self._sink.take())
                    async for piece in spool.pieces():
                        yield piece

    async def _add(self, file: IO[bytes], group: Sequence[MessageRecord], size: int) -> None:
        store = self._store
        with in_background():
            raws = await bodies.load_sound(store, [record.fixed.body for record in group])
            pairs = list(zip(group, raws, strict=True))
            await offload(store.account, size, partial(self._compress, file, pairs))
        if unread := [record.number for record, raw in pairs if raw is None]:
            # A message that was destroyed meanwhile has lost its record too.
            lost, _ = await read(store, partial(Snapshot.records, numbers=unread))
            self.lost += len(lost)

    def _compress(
        self, file: IO[bytes], messages: Sequence[tuple[MessageRecord, bytes | None]]
    ) -> None:
        for record, raw in messages:
            if raw is not None:
                marks = self._contents.marks_of(record.state)
                self.tags.update(marks.tags)
                file.writelines(mbox.exported(raw, marks, record.fixed.received_at))


async def _by_folder(store: AccountStore, contents: Contents) -> dict[NamePath, BitMap]:
    """Mail that is moved meanwhile is in exactly one."""
    by_folder: dict[NamePath, BitMap] = defaultdict(BitMap)
    async for records in records_of(store, contents.numbers):
        for record in records:
            by_folder[contents.folder_of(record.state)].add(record.number)
    return by_folder


def _with_parents(paths: set[NamePath]) -> set[NamePath]:
    return {path[:depth] for path in paths for depth in range(1, len(path) + 1)}


def _narrowed(every: Collections, tags: set[NamePath]) -> Collections:
    return replace(every, tags=tuple(tag for tag in every.tags if tag in tags))


def _member(path: str) -> zipfile.ZipInfo:
    member = zipfile.ZipInfo(path, time.gmtime()[:6])
    member.compress_type = zipfile.ZIP_DEFLATED
    return member
