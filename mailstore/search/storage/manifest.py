"""Which runs make up an account's index.

They tile the message numbers from 0 up to `covered`. A run is written first and listed after, by
compare-and-set, so workers need no lock: one whose run no longer fits throws it away.

The text of attachments comes later than the mail, so it has a second series of runs. These tile the
numbers up to `files_covered`.
"""

import secrets
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from msgspec import msgpack
from msgspec.structs import replace

from mailstore.engines.port import Level, Value
from mailstore.mail.storage.worker import AccountStore
from mailstore.schema.tables.search import SEARCH_MANIFESTS
from mailstore.search.storage.entries import IndexEntry
from mailstore.search.storage.runs import Run
from mailstore.search.text import tokens

Runs = tuple[Run, ...]

_decode = msgpack.Decoder(Runs).decode


@dataclass(frozen=True, slots=True)
class Manifest:
    revision: str | None = None
    runs: Runs = ()
    files: Runs = ()

    @property
    def covered(self) -> int:
        return self.runs[-1].end if self.runs else 0

    @property
    def files_covered(self) -> int:
        return self.files[-1].end if self.files else 0

    @property
    def every_run(self) -> Runs:
        return self.runs + self.files

    def has_unread_files(self, tail: Iterable[IndexEntry]) -> bool:
        start = max(self.files_covered, 1)
        return any(run.last_document >= start for run in self.runs) or any(
            entry.number >= start and entry.has_document for entry in tail
        )


async def load(store: AccountStore, level: Level | None = None) -> Manifest:
    """The runs of another tokeniser are as good as none, and are swept up as orphans."""
    row = await store.engine.get(SEARCH_MANIFESTS, store.account, level=level or store.level)
    if row is None:
        return Manifest()
    revision, tokeniser, stored = row
    runs = _decode(stored) if tokeniser == tokens.VERSION else ()
    files = tuple(run for run in runs if run.of_files)
    return Manifest(revision, tuple(run for run in runs if not run.of_files), files)


async def publish(store: AccountStore, new: Run, basis: Manifest) -> list[Run]:
    """Lists a run in place of those that it covers. Gives the runs that are left over.

    It gives way to any run in its range that was listed since `basis`. So a run that has once
    been replaced, and may have been deleted, is never listed again.
    """
    known = {run.id for run in basis.every_run}

    def placed(runs: Runs) -> Runs:
        before = [run for run in runs if run.end <= new.first]
        after = [run for run in runs if run.first >= new.end]
        follows = (before[-1].end if before else 0) == new.first
        replaced = runs[len(before) : len(runs) - len(after)]
        fits = follows and all(run.id in known for run in replaced)
        return (*before, new, *after) if fits else runs

    return await _amend(store, _in_series_of(new, placed), new)


async def forget(store: AccountStore, lost: Run) -> list[Run]:
    """If a run that cannot be read is still listed, takes the index back to before it."""

    def shortened(runs: Runs) -> Runs:
        listed = any(run.id == lost.id for run in runs)
        return tuple(run for run in runs if run.end <= lost.first) if listed else runs

    return await _amend(store, _in_series_of(lost, shortened))


async def note_dead(store: AccountStore, ids: set[str], now: int) -> None:
    await _amend(
        store, lambda runs: tuple(replace(r, dead_since=now) if r.id in ids else r for r in runs)
    )


async def clear(store: AccountStore) -> None:
    """Lists no runs, whatever the row holds now."""
    while row := await store.engine.get(SEARCH_MANIFESTS, store.account, level=Level.SERIAL):
        if await _swap(store, row[0], ()):
            return


def _in_series_of(run: Run, edit: Callable[[Runs], Runs]) -> Callable[[Runs], Runs]:
    def edited(runs: Runs) -> Runs:
        own = edit(tuple(each for each in runs if each.of_files == run.of_files))
        others = tuple(each for each in runs if each.of_files != run.of_files)
        return others + own if run.of_files else own + others

    return edited


async def _amend(store: AccountStore, edit: Callable[[Runs], Runs], *offered: Run) -> list[Run]:
    """Gives every run that was seen or offered and is not listed in the end."""
    seen = {run.id: run for run in offered}
    while True:
        manifest = await load(store, Level.SERIAL)
        seen |= {run.id: run for run in manifest.every_run}
        runs = edit(manifest.every_run)
        if runs == manifest.every_run or await _swap(store, manifest.revision, runs):
            listed = {run.id for run in runs}
            return [run for run in seen.values() if run.id not in listed]


async def _swap(store: AccountStore, revision: str | None, runs: Runs) -> bool:
    values: dict[str, Value] = {
        "revision": secrets.token_hex(8),
        "tokeniser": tokens.VERSION,
        "runs": msgpack.encode(runs),
    }
    return await store.engine.compare_and_set(
        SEARCH_MANIFESTS,
        store.account,
        expected=None if revision is None else {"revision": revision},
        values=values,
        level=store.level,
    )
