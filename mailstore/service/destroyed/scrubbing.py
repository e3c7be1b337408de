"""Taking the words of erased mail out of everything that was made from it.

The commit that erases a message notes it as unscrubbed, and the last step here takes the note away.
Every step can be repeated, so whoever comes next finishes what was cut short.
"""

from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import pairwise

import orjson
from msgspec import DecodeError, msgpack
from pyroaring import BitMap

from mailstore.engines.port import Row
from mailstore.mail.commit import idempotency, segments
from mailstore.mail.commit.plan import Plan
from mailstore.mail.commit.queue import commit
from mailstore.mail.model.ids import Ids
from mailstore.mail.model.orders import LOWEST_KEY, message_of, parts_of
from mailstore.mail.reads.reading import read
from mailstore.mail.storage import bodies, destroyed, rows
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.mail.storage.worker import AccountStore
from mailstore.mail.writes import keeping, submissions
from mailstore.mail.writes.steps import STEP, in_steps
from mailstore.offloading import in_background
from mailstore.schema.tables.mail import RECEIPTS, RULERS
from mailstore.search.indexing.upkeep import Sizes, Upkeep
from mailstore.service.composing import address_book
from mailstore.service.delivery import troubles, webhook
from mailstore.service.outgoing import progress
from mailstore.tasks import marks
from mailstore.tasks.rows import Task

_PAGE = 1000
# Receipts expire and have random keys, so these ranges share out the dead rows that a read passes.
_RECEIPT_RANGES = (None, *(bytes([first]) for first in range(16, 256, 16)), None)


async def scrub(store: AccountStore) -> None:
    totals, head = await read(store, destroyed.totals)
    if not (erased := totals.unscrubbed):
        return
    ids = Ids(store.account, head.epoch)
    for start in range(0, len(erased), STEP):
        some = erased[start : start + STEP]
        await bodies.discard(store, await destroyed.erased_bodies(Snapshot(store, head), some))
    with in_background():
        await Upkeep(store, Sizes()).erase(erased)
        await address_book.scrub(store)
    await _scrub_rulers(store, erased)
    await _scrub_receipts(store, ids, erased)
    await commit(store, submissions.forget_those_without_mail, bulk=True)
    await marks.blank(store.engine, store.account, lambda t: _message_of(t, ids) in erased)
    # These commits also replace the head's `redo`, which may have had some of the words.
    async for _ in in_steps(store, erased, keeping.note_scrubbed):
        pass


async def _scrub_rulers(store: AccountStore, erased: BitMap) -> None:
    """A segment still begins at the key of the message that began it, with its subject or name."""

    def is_erased(view: int, key: bytes) -> bool:
        _, order = parts_of(view)
        return order.is_text and key != LOWEST_KEY and message_of(key, order) in erased

    async def join_to_previous(view: int, key: bytes, plan: Plan) -> None:
        ruler = await plan.ruler(view)
        if ruler[index := ruler.holding(key)].first == key:
            await segments.recut(plan, [segments.Stretch(view, range(index - 1, index + 1), True)])

    for row in await store.engine.slice(RULERS, store.account, level=store.level):
        for segment in rows.strip_of(row).segments():
            if is_erased(view := row[0], segment.first):
                await commit(store, partial(join_to_previous, view, segment.first), bulk=True)


async def _scrub_receipts(store: AccountStore, ids: Ids, erased: BitMap) -> None:
    receipts = [row async for row in _receipts(store) if _subject_of(row[-1], ids) in erased]

    async def withhold(places: Sequence[int], plan: Plan) -> None:
        for place in places:
            idempotency.withhold(plan, receipts[place])

    async for _ in in_steps(store, BitMap(range(len(receipts))), withhold):
        pass


async def _receipts(store: AccountStore) -> AsyncIterator[Row]:
    for start, end in pairwise(_RECEIPT_RANGES):
        while page := await store.engine.slice(
            RECEIPTS, store.account, start=start, end=end, limit=_PAGE, level=store.level
        ):
            for row in page:
                yield row
            if len(page) < _PAGE:
                break
            start = page[-1][0] + b"\x00"


def _subject_of(result: bytes, ids: Ids) -> int:
    """The message whose summary a stored result has, as a record or as a draft's version; or 0."""
    with suppress(DecodeError):
        match msgpack.decode(result):
            case {"summary": _, "number": int(number)}:
                return number
            case {"summary": _, "version": str(id)}:
                return ids.find_message(id) or 0
    return 0


def _message_of(task: Task, ids: Ids) -> int:
    """The message that a task sent, announced or gave notice of; or 0."""
    id = None
    if task.kind == webhook.KIND:
        id = orjson.loads(task.payload)["id"]
    elif task.kind == troubles.KIND:
        id = msgpack.decode(task.payload, type=troubles.Payload).message
    elif task.kind == progress.KIND:
        id = msgpack.decode(task.payload, type=progress.Envelope).copy
    return ids.find_message(id or "") or 0
