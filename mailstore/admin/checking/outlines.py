"""Checking stored outlines against the bodies that they were made from.

One that is missing or of an old version is no fault, since a reader makes it again. For the same
reason, deleting a row mends it, and can lose nothing.
"""

from collections import defaultdict
from collections.abc import AsyncIterator, Sequence
from functools import partial
from itertools import pairwise

from msgspec import DecodeError
from pyroaring import BitMap
from zstandard import ZstdError

from mailstore.admin.checking.expectations import blocks
from mailstore.engines.port import Key, Row
from mailstore.mail.model.ids import Ids
from mailstore.mail.model.outlines import decode, outline_of
from mailstore.mail.model.values import MessageRecord
from mailstore.mail.storage import bodies, heads, ledger, outlines, rows
from mailstore.mail.storage.worker import AccountStore
from mailstore.offloading import offload
from mailstore.schema.tables.mail import HEADERS, LEDGER, MESSAGES, OUTLINES

_PAGE = 1000


async def check_outlines(store: AccountStore, *, repair: bool) -> list[str]:
    """Gives the differences. With `repair`, they have been mended."""
    head = await heads.current(store)
    ids, differences = Ids(store.account, head.epoch), []
    named: dict[str, BitMap] = defaultdict(BitMap)
    async for _, records in blocks(store, HEADERS, head, rows.record_of):
        for record in records:
            named[record.fixed.body.pack].add(record.fixed.body.part)
        for batch in bodies.batches(records):
            wrong = await _wrong(store, batch)
            differences += [f"message {ids.message(r.number)} has a wrong outline" for r in wrong]
            if repair:
                await outlines.delete(store, {outlines.key_of(r.fixed.body) for r in wrong})
    async for page in _keys(store):
        unnamed = [(pack, part) for pack, part in page if part not in named.get(pack, ())]
        strays = await _strays(store, unnamed)
        differences += [f"the outline of body {pack}/{part} is stray" for pack, part in strays]
        if repair:
            await outlines.delete(store, unnamed)
    return differences


async def _wrong(store: AccountStore, records: Sequence[MessageRecord]) -> list[MessageRecord]:
    stored = await outlines.load(store, [record.fixed.body for record in records])
    outlined = [record for record in records if record.fixed.body in stored]
    return [
        record
        async for record, raw in bodies.load_each(store, outlined)
        if not await offload(
            store.account, len(raw), partial(_describes, stored[record.fixed.body], raw)
        )
    ]


def _describes(encoded: bytes, raw: bytes) -> bool:
    try:
        return decode(encoded) == outline_of(raw)
    except (DecodeError, ZstdError):
        return False


async def _strays(store: AccountStore, unnamed: Sequence[Key]) -> list[Row]:
    """While the ledger has its pack, a body may be about to be named, or about to be discarded."""
    engine, account, level = store.engine, store.account, store.level
    entries = list({(MESSAGES.name, pack) for pack, _ in unnamed})
    noted = {pack for _, pack, _ in await engine.get_many(LEDGER, account, entries, level=level)}
    suspects = [key for key in unnamed if key[0] not in noted]
    return await engine.get_many(OUTLINES, account, suspects, level=level, columns=("pack", "part"))


async def _keys(store: AccountStore) -> AsyncIterator[list[Row]]:
    read = partial(
        store.engine.slice, OUTLINES, store.account, level=store.level, columns=("pack", "part")
    )
    for start, end in pairwise(ledger.PACK_RANGES):
        while page := await read(start=start, end=end, limit=_PAGE):
            last_pack, last_part = page[-1]
            if len(page) < _PAGE:
                yield page
                break
            yield page + await read((last_pack,), start=last_part + 1)
            start = last_pack + "\x01"
