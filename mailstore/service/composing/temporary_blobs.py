"""Bytes that are kept for a while outside any message: an upload, or mail on its way out.

A temporary blob expires, and so does its entry in the ledger, so one that a crash leaves needs no
sweep.
"""

import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from mailstore.engines.port import Put
from mailstore.errors import MailstoreError, OutcomeUnknown, Unavailable
from mailstore.mail.model.chunks import CHUNK_BYTES
from mailstore.mail.storage import ledger
from mailstore.mail.storage.worker import AccountStore
from mailstore.schema.tables.mail import LEDGER
from mailstore.schema.tables.writing import PARCELS

_CALL_CHUNKS = 8
_ENTRY_MARGIN = 3600  # the entry is written first, and must be the last to expire


async def save(store: AccountStore, blob: str, data: bytes, *, ttl: int) -> None:
    engine, level = store.engine, store.level
    entry = Put(LEDGER, [(PARCELS.name, blob, int(time.time()))], ttl=ttl + _ENTRY_MARGIN)
    try:
        await engine.write(store.account, [entry], level=level)
        for chunks in _calls(len(data)):
            rows = [(n, data[n * CHUNK_BYTES : (n + 1) * CHUNK_BYTES]) for n in chunks]
            await engine.write(blob, [Put(PARCELS, rows, ttl=ttl)], level=level)
    except OutcomeUnknown as error:  # of a blob that nothing names yet
        raise Unavailable(str(error)) from error


async def load(store: AccountStore, blob: str, size: int) -> bytes | None:
    """None once it has expired."""
    pieces = []
    for chunks in _calls(size):
        rows = await store.engine.slice(
            PARCELS, blob, start=chunks.start, end=chunks.stop, level=store.level
        )
        pieces += [piece for _, piece in rows]
    data = b"".join(pieces)
    return data if len(data) == size else None


async def discard(store: AccountStore, blob: str) -> None:
    await ledger.erase(store, PARCELS, blob)


@asynccontextmanager
async def unless_refused(store: AccountStore, blob: str) -> AsyncIterator[None]:
    """Goes around the commit that names a blob, and discards the blob if that is refused."""
    try:
        yield
    except MailstoreError as error:
        if not isinstance(error, OutcomeUnknown):
            store.worker.spawn(discard(store, blob))
        raise


def _calls(size: int) -> list[range]:
    chunks = range(-(-size // CHUNK_BYTES))
    return [chunks[at : at + _CALL_CHUNKS] for at in range(0, len(chunks), _CALL_CHUNKS)]
