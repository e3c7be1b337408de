"""Compares the index with the mail, and rebuilds it.

Runs and entries never change, and neither does a message's text, so mail that arrives or leaves
meanwhile causes no false alarm. Mail that is not indexed yet is no difference.

No attachment is read again, since a limit of time need not fall the same way twice. The runs of
files are compared with the texts that were stored.
"""

import struct
from collections.abc import Sequence
from contextlib import aclosing
from functools import partial

import numpy as np
from msgspec import DecodeError
from msgspec.structs import replace
from numpy.typing import NDArray
from zstandard import ZstdError

from mailstore.engines.port import Level
from mailstore.mail.storage import heads
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.mail.storage.worker import AccountStore
from mailstore.offloading import offload
from mailstore.search.documents.reader import Limits, Reader
from mailstore.search.indexing import building
from mailstore.search.indexing.files import FileUpkeep, tokens_of
from mailstore.search.indexing.upkeep import Sizes, Upkeep
from mailstore.search.storage import columns, entries, file_texts, manifest, postings, runs, tail
from mailstore.search.storage.blocks import Dictionary, terms_of
from mailstore.search.storage.columns import Column
from mailstore.search.storage.entries import IndexEntry
from mailstore.search.storage.postings import Postings
from mailstore.search.storage.runs import Run, RunGone

_BATCH_MESSAGES = 256
_BATCH_BLOCKS = 48
# What decoding damaged bytes can raise.
_DAMAGE = (ZstdError, DecodeError, struct.error, ValueError, IndexError)


async def verify(store: AccountStore) -> list[str]:
    """One line for each run, or for the tail, that differs from the mail."""
    problems: list[str] = []
    try:
        problems += await _verify_series(store, of_files=False)
        problems += await _verify_series(store, of_files=True)
        current = await manifest.load(store)
        end = (await heads.current(store)).next_message
        if max(current.covered, current.files_covered) > end:
            problems.append("The search index covers messages that have never existed.")
        if wrong := await _verify_tail(store, range(current.covered, end)):
            problems.append(f"The tail of the search index {_wrong_about(wrong)}.")
    except _DAMAGE:
        problems.append("The manifest or the tail of the search index cannot be read.")
    return problems


async def rebuild(store: AccountStore, sizes: Sizes | None = None) -> None:
    """Throws the index away, and makes it again from the mail."""
    upkeep = Upkeep(store, sizes or Sizes())
    try:
        old = (await manifest.load(store, Level.SERIAL)).every_run
    except _DAMAGE:
        old = ()  # the sweep will find them
    await tail.delete_below(store, None)
    await manifest.clear(store)
    await runs.erase(store, old)
    has_unread_files = await upkeep.catch_up({})
    async with aclosing(Reader(Limits())) as reader:
        while has_unread_files:
            has_unread_files = await FileUpkeep(upkeep, reader).advance()
    await upkeep.sweep()


async def _verify_series(store: AccountStore, *, of_files: bool) -> list[str]:
    async def listed() -> list[Run]:
        return [run for run in (await manifest.load(store)).every_run if run.of_files == of_files]

    problems, reached = [], 0
    while run := next((run for run in await listed() if run.end > reached), None):
        problem = await _verify_run(store, run)
        if problem and run.id not in {each.id for each in await listed()}:
            continue  # it was replaced meanwhile
        if problem:
            what = "the files of messages" if of_files else "messages"
            problems.append(f"The index of {what} {run.first} to {run.end - 1} {problem}.")
        reached = run.end
    return problems


async def _verify_run(store: AccountStore, run: Run) -> str | None:
    """Each message's terms and positions are summed to a digest, from the run and from its text."""
    difference = np.zeros(run.end - run.first, np.uint64)
    try:
        async for _, parts in building.windows(store, [run]):
            for part in parts:
                digest = partial(_digests, part, len(difference))
                difference += await offload(store.account, run.weight, digest)
        read = {} if run.of_files else await runs.read_columns(store, run, columns.NAMES)
        stored = {name: Column.decode(data) for name, data in read.items()}
        if any(len(column.values) != len(difference) for column in stored.values()):
            return "cannot be read"
        if not await _has_true_dictionary(store, run):
            return "has a wrong dictionary"
    except RunGone:
        return "has rows missing"
    except _DAMAGE:
        return "cannot be read"

    if run.of_files:
        return await _verify_files(store, run, difference)
    wrong: list[int] = []
    for start in range(run.first, run.end, _BATCH_MESSAGES):
        made = await _make(store, range(start, min(start + _BATCH_MESSAGES, run.end)))
        slots = [(entry.number - run.first, entry.tokens) for entry in made]
        weight = sum(len(entry.tokens) for entry in made)
        inverted = await offload(store.account, weight, partial(postings.invert, slots))
        difference -= _digests(inverted, len(difference))
        wrong += [entry.number for entry in made if difference[entry.number - run.first]]
        wrong += [e.number for e in made if e.has_document and e.number > run.last_document]
        indexed = [
            columns.with_values(e, {n: each.at(e.number - run.first) for n, each in stored.items()})
            for e in made
        ]
        wrong += await _differing(store, indexed, made)
    return _wrong_about(wrong) if wrong else None


async def _verify_files(
    store: AccountStore, run: Run, difference: NDArray[np.uint64]
) -> str | None:
    head = await heads.current(store)
    for number in await file_texts.numbers(store, range(run.first, run.end)):
        for record in (await Snapshot(store, head).records([number])).values():
            tokens = await tokens_of(store, await file_texts.load(store, record) or [])
            invert = partial(postings.invert, [(0, tokens)])
            slot = slice(number - run.first, number - run.first + 1)
            difference[slot] -= _digests(await offload(store.account, len(tokens), invert), 1)
    wrong = await entries.existing(store, (np.flatnonzero(difference) + run.first).tolist())
    return _wrong_about(list(wrong)) if wrong else None


async def _has_true_dictionary(store: AccountStore, run: Run) -> bool:
    data = await runs.read_dictionary(store, run)
    listed = (await offload(store.account, len(data), partial(Dictionary.decode, data))).terms
    keys = await runs.read_keys(store, run)
    for start in range(0, len(keys), _BATCH_BLOCKS):
        for key, block in await runs.read_blocks(store, run, keys[start], _BATCH_BLOCKS):
            if listed.get(key) != terms_of(block):
                return False
    return list(listed) == keys


async def _verify_tail(store: AccountStore, numbers: range) -> list[int]:
    stored = await tail.load(store, numbers)
    made = await _make(store, sorted(stored))
    return await _differing(store, [stored[entry.number] for entry in made], made)


async def _make(store: AccountStore, numbers: Sequence[int]) -> list[IndexEntry]:
    """A message without a body is being destroyed, or is for the mailbox's own check to report."""
    return [entry async for entry in entries.make(store, numbers) if entry.tokens]


async def _differing(
    store: AccountStore, indexed: list[IndexEntry], made: list[IndexEntry]
) -> list[int]:
    wrong = []
    for old, new in zip(indexed, made, strict=True):
        if old != new and not (
            replace(old, thread=new.thread) == new and await _leads_to(store, old, new.thread)
        ):
            wrong.append(new.number)
    return wrong


async def _leads_to(store: AccountStore, entry: IndexEntry, thread: int) -> bool:
    """Whether the entry's thread was merged into `thread`, which may itself be gone by now."""
    snapshot = Snapshot(store, await heads.current(store))
    threads = await snapshot.threads([entry.thread, thread])
    if entry.thread in threads and threads[entry.thread] == threads.get(thread):
        return True
    return not await entries.existing(store, [entry.number])


def _digests(part: Postings, slots: int) -> NDArray[np.uint64]:
    hashes = np.fromiter(map(hash, part.terms), np.int64, len(part.terms))
    positions = postings.from_steps(part.steps, part.repeats)
    shares = np.repeat(np.repeat(hashes, part.counts), part.repeats) * (2 * positions + 1)
    digests = np.zeros(slots, np.uint64)
    np.add.at(digests, np.repeat(part.slots, part.repeats), shares.view(np.uint64))
    return digests


def _wrong_about(numbers: list[int]) -> str:
    others = len(set(numbers)) - 1
    return f"is wrong about message {min(numbers)}" + (f" and {others:,} more" if others else "")
