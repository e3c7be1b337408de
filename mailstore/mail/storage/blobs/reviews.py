"""The bodies with blobs that the sweep has yet to look at, so that it need not look at all."""

from collections.abc import AsyncIterator, Iterable, Sequence
from enum import StrEnum
from typing import NamedTuple

from mailstore.engines.port import Delete, Put, Row
from mailstore.mail.model.values import BodyRef
from mailstore.mail.storage.worker import AccountStore
from mailstore.schema.tables.blobs import BLOB_HOLDS, BLOB_REVIEWS

_CALL_ROWS = 500


class Reason(StrEnum):
    NEW = "new"  # its commit may never come
    SUSPECT = "suspect"  # no recent record named it
    DISCARDED = "discarded"


class Review(NamedTuple):
    reason: Reason
    body: BodyRef
    since: int = 0  # a suspect's, by the clock of the sweep that found it

    @property
    def row(self) -> Row:
        return (self.reason.value, *self.body.key, self.body.chunks, self.since)


async def ask(store: AccountStore, reviews: Iterable[Review]) -> None:
    rows = [review.row for review in reviews]
    for at in range(0, len(rows), _CALL_ROWS):
        put = Put(BLOB_REVIEWS, rows[at : at + _CALL_ROWS])
        await store.engine.write(store.account, [put], level=store.level)


async def note_discarded(store: AccountStore, bodies: Sequence[BodyRef]) -> None:
    """Of those that hold blobs."""
    holding = set()
    for pack in {body.pack for body in bodies}:
        holds = await store.engine.slice(BLOB_HOLDS, store.account, (pack,), level=store.level)
        holding |= {row[:2] for row in holds}
    await ask(store, [Review(Reason.DISCARDED, body) for body in bodies if body.key in holding])


async def waiting(store: AccountStore) -> AsyncIterator[Review]:
    async for _, row, _ in store.engine.dump(BLOB_REVIEWS, store.account):
        reason, pack, part, chunks, since = row
        yield Review(Reason(reason), BodyRef(pack, part, chunks), since)


async def end(store: AccountStore, reviews: Iterable[Review]) -> None:
    keys = [review.row[:3] for review in reviews]
    for at in range(0, len(keys), _CALL_ROWS):
        delete = Delete(BLOB_REVIEWS, keys[at : at + _CALL_ROWS])
        await store.engine.write(store.account, [delete], level=store.level)
