"""Removing the bodies that a crash left with no record."""

import time
from collections import defaultdict
from collections.abc import AsyncIterator
from dataclasses import replace

from pyroaring import BitMap

from mailstore.admin.checking.destroyed import kept_blocks
from mailstore.admin.checking.expectations import blocks
from mailstore.engines.port import Level
from mailstore.mail.model.splitting import MIN_BLOB_BYTES
from mailstore.mail.model.values import BodyRef, FixedFields
from mailstore.mail.storage import bodies, heads, ledger, rows
from mailstore.mail.storage.blobs import reviews
from mailstore.mail.storage.worker import AccountStore
from mailstore.schema.tables.mail import HEADERS, MESSAGES
from mailstore.service.deferred import rows as deferred_rows

# No commit that names a pack can still be on its way after this long.
GRACE = 7 * 24 * 3600


async def remove_orphans(store: AccountStore) -> int:
    """Gives how many bodies went. It asks every replica, since a mistake here would lose mail."""
    cutoff = time.time() - GRACE
    old = [pack async for pack, noted_at in ledger.entries(store, MESSAGES) if noted_at < cutoff]
    if not old:
        return 0
    named, removed = await named_bodies(store), 0
    for pack in old:
        stored = await store.engine.slice(
            MESSAGES, pack, level=Level.ALL, columns=("part", "chunk")
        )
        last_chunks = {part: chunk for part, chunk in stored if part not in named[pack]}
        orphans = [BodyRef(pack, part, last + 1) for part, last in last_chunks.items()]
        if not named[pack]:
            await reviews.note_discarded(store, orphans)
            await ledger.erase(store, MESSAGES, pack)
        else:
            await bodies.discard(store, orphans)
        removed += len(last_chunks)
    return removed


async def named_bodies(store: AccountStore) -> defaultdict[str, BitMap]:
    """The parts of each pack that a message, a kept one or a deferred write names."""
    named = defaultdict[str, BitMap](BitMap)
    async for page in deferred_rows.pages(store, Level.ALL):
        for body in deferred_rows.bodies_of(page):
            named[body.pack].add(body.part)
    async for fixed in _messages(store, Level.ALL):
        named[fixed.body.pack].add(fixed.body.part)
    return named


async def large_bodies(store: AccountStore) -> list[BodyRef]:
    """Of those that are named, each that may have a part in an object store, once."""
    large = {f.body async for f in _messages(store, store.level) if f.size >= MIN_BLOB_BYTES // 2}
    async for page in deferred_rows.pages(store, store.level):
        large.update(deferred_rows.bodies_of(page))
    return sorted(large, key=lambda body: body.key)


async def _messages(store: AccountStore, level: Level) -> AsyncIterator[FixedFields]:
    """They name every body that is named at the end, after which no other can be.

    A copy, or an undeleted message, names an old body under a new number, and its original may go
    before it is read. So this goes on until the account has no number that it has not seen.
    """
    everywhere, seen = replace(store, level=level), 0
    while (head := await heads.current(store)).next_message > seen:
        async for _, records in blocks(everywhere, HEADERS, head, rows.record_of, start=seen):
            for record in records:
                yield record.fixed
        await heads.current(store)  # a record that was destroyed under that read is kept by now
        async for some in kept_blocks(everywhere, head, start=seen):
            for kept in some:
                yield kept.fixed
        seen = head.next_message
