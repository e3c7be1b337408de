"""A run in the store: one partition, written once under a fresh id and deleted whole."""

import secrets
import time
from collections.abc import Iterable
from enum import IntEnum
from functools import partial

from msgspec import Struct

from mailstore.engines.port import Put, Row
from mailstore.errors import Unavailable
from mailstore.mail.storage import ledger
from mailstore.mail.storage.worker import AccountStore
from mailstore.offloading import offload
from mailstore.schema.tables.search import SEARCH_RUNS
from mailstore.search.storage.blocks import END, Block, Dictionary

# A run that no manifest lists after this long was left by a worker that died.
ORPHAN_SECONDS = 3600

_CHUNK_BYTES = 256 << 10
_CALL_BYTES = 1 << 20
_TERMS = b"terms"


class Run(Struct, frozen=True, array_like=True):
    """The index of the messages numbered in [first, end)."""

    id: str
    first: int
    end: int
    messages: int  # how many of them existed when it was made
    weight: int  # bytes of tokens, at most
    dead_since: int | None = None  # when it was first seen to hold destroyed mail
    last_document: int = 0  # the number of its last message with a file that has text
    of_files: bool = False  # it has the words of those files, and no columns


class RunPart(IntEnum):
    BLOCK = 0
    POSITIONS = 1
    COLUMN = 2
    DICTIONARY = 3


class RunGone(Exception):
    """The run was deleted after the manifest that listed it was read."""

    def __init__(self, run: Run) -> None:
        self.run = run


class RunWriter:
    def __init__(self, store: AccountStore) -> None:
        self._store = store
        self._id = secrets.token_hex(12)
        self._began = time.time()
        self._noted = False
        self._rows: list[Row] = []
        self._size = 0
        self._terms: dict[bytes, bytes] = {}

    async def add_blocks(self, blocks: Iterable[Block]) -> None:
        for key, terms, block, positions in blocks:
            self._terms[key] = terms
            # A block is one row, so that a slice can count them. It has at most a few bytes for
            # each message of the run.
            await self._add_row((RunPart.BLOCK.value, key, 0, block))
            await self._add_chunks(RunPart.POSITIONS, key, positions)

    async def add_column(self, name: str, data: bytes) -> None:
        await self._add_chunks(RunPart.COLUMN, name.encode(), data)

    async def finish(self, *, first: int, end: int, messages: int, weight: int) -> Run:
        size, encode = sum(map(len, self._terms.values())), partial(Dictionary.encode, self._terms)
        dictionary = await offload(self._store.account, size, encode)
        await self._add_chunks(RunPart.DICTIONARY, _TERMS, dictionary)
        await self._flush()
        if time.time() - self._began > ORPHAN_SECONDS / 2:
            raise Unavailable("Indexing stalled for so long that its work may have been removed.")
        return Run(self._id, first, end, messages, weight)

    async def _add_chunks(self, part: RunPart, name: bytes, data: bytes) -> None:
        for chunk, start in enumerate(range(0, len(data), _CHUNK_BYTES)):
            await self._add_row((part.value, name, chunk, data[start : start + _CHUNK_BYTES]))

    async def _add_row(self, row: Row) -> None:
        if self._size >= _CALL_BYTES:
            await self._flush()
        self._rows.append(row)
        self._size += len(row[-1])

    async def _flush(self) -> None:
        store = self._store
        if not self._noted:
            await ledger.note(store, SEARCH_RUNS, [self._id])
            self._noted = True
        await store.engine.write(self._id, [Put(SEARCH_RUNS, self._rows)], level=store.level)
        self._rows, self._size = [], 0


async def read_blocks(
    store: AccountStore, run: Run, start: bytes, limit: int
) -> list[tuple[bytes, bytes]]:
    """Blocks with their keys, from the one that could hold `start`."""
    found = await store.engine.slice(
        SEARCH_RUNS,
        run.id,
        (RunPart.BLOCK.value,),
        start=start,
        limit=limit,
        level=store.level,
        columns=("name", "data"),
    )
    if len(found) < limit and not (found and found[-1][0] == END):
        raise RunGone(run)
    return found


async def get_blocks(store: AccountStore, run: Run, keys: list[bytes]) -> dict[bytes, bytes]:
    wanted = [(RunPart.BLOCK.value, key, 0) for key in keys]
    found = await store.engine.get_many(SEARCH_RUNS, run.id, wanted, level=store.level)
    if len(found) < len(keys):
        raise RunGone(run)
    return {key: block for _, key, _, block in found}


async def read_dictionary(store: AccountStore, run: Run) -> bytes:
    (data,) = await _read_chunks(store, run, RunPart.DICTIONARY, [_TERMS])
    return data


async def read_keys(store: AccountStore, run: Run) -> list[bytes]:
    found = await store.engine.slice(
        SEARCH_RUNS, run.id, (RunPart.BLOCK.value,), level=store.level, columns=("name",)
    )
    if not found or found[-1][0] != END:
        raise RunGone(run)
    return [key for (key,) in found]


async def read_positions(store: AccountStore, run: Run, keys: list[bytes]) -> list[bytes]:
    """Of neighbouring blocks."""
    return await _read_chunks(store, run, RunPart.POSITIONS, keys)


async def read_column(store: AccountStore, run: Run, name: str) -> bytes:
    (data,) = await _read_chunks(store, run, RunPart.COLUMN, [name.encode()])
    return data


async def read_columns(store: AccountStore, run: Run, names: Iterable[str]) -> dict[str, bytes]:
    """All that it has, in one read."""
    ordered = sorted(names)
    found = await _read_chunks(store, run, RunPart.COLUMN, [name.encode() for name in ordered])
    return dict(zip(ordered, found, strict=True))


async def erase(store: AccountStore, runs: Iterable[Run]) -> None:
    for run in runs:
        await ledger.erase(store, SEARCH_RUNS, run.id)


async def _read_chunks(
    store: AccountStore, run: Run, part: RunPart, names: list[bytes]
) -> list[bytes]:
    found = await store.engine.slice(
        SEARCH_RUNS,
        run.id,
        (part.value,),
        start=names[0],
        end=names[-1] + b"\x00",
        level=store.level,
        columns=("name", "data"),
    )
    chunks: dict[bytes, list[bytes]] = {}
    for name, data in found:
        chunks.setdefault(name, []).append(data)
    if list(chunks) != names:
        raise RunGone(run)
    return [b"".join(pieces) for pieces in chunks.values()]
