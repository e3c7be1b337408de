"""Removing the bodies that a crash left with no record."""

import time
from collections import defaultdict
from dataclasses import replace

from pyroaring import BitMap

from mailstore.admin.checking.expectations import blocks
from mailstore.engines.port import Level
from mailstore.mail.model.values import BodyRef
from mailstore.mail.storage import bodies, heads, ledger, rows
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
    head = await heads.current(store)
    everywhere = replace(store, level=Level.ALL)
    named: dict[str, BitMap] = defaultdict(BitMap)
    async for page in deferred_rows.pages(store, Level.ALL):
        for body in deferred_rows.bodies_of(page):
            named[body.pack].add(body.part)
    async for _, records in blocks(everywhere, HEADERS, head, rows.record_of):
        for record in records:
            named[record.fixed.body.pack].add(record.fixed.body.part)

    removed = 0
    for pack in old:
        stored = await store.engine.slice(
            MESSAGES, pack, level=Level.ALL, columns=("part", "chunk")
        )
        last_chunks = {part: chunk for part, chunk in stored if part not in named[pack]}
        if not named[pack]:
            await ledger.erase(store, MESSAGES, pack)
        elif last_chunks:
            orphans = [BodyRef(pack, part, last + 1) for part, last in last_chunks.items()]
            await bodies.discard(store, orphans)
        removed += len(last_chunks)
    return removed
