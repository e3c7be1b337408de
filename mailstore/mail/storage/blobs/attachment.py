"""Which object store a store has. It remembers the URL, so no process can start without it."""

import asyncio
import logging
import secrets
from contextlib import suppress
from weakref import WeakKeyDictionary

from mailstore import metrics
from mailstore.engines.buckets.bucket import Bucket
from mailstore.engines.buckets.url import parse_url
from mailstore.engines.port import Engine, Level
from mailstore.errors import BlobsUnavailable, StoreError
from mailstore.mail.storage.blobs import terms
from mailstore.mail.storage.worker import Worker
from mailstore.schema.tables.blobs import BLOB_HOLDERS, OBJECT_STORE

log = logging.getLogger(__name__)

WATCH_SECONDS = 15
_NAME = "blobs"
_known = WeakKeyDictionary[Worker, Bucket | None]()


async def attach(worker: Worker, url: str) -> None:
    """Gives the store its object store, or tells it where that has been moved to.

    The id is stored first and the URL last. So an attempt that was killed can be made again, and
    the store never names a bucket that lacked its marker.
    """
    engine, url = worker.engine, str(parse_url(url))
    while not (row := await engine.get(OBJECT_STORE, _NAME, level=Level.SERIAL)) or row[0] != url:
        if row is None:
            expected, values = None, {"url": "", "store_id": secrets.token_hex(12)}
        else:
            bucket = Bucket(url, row[1], engine.identity)
            if row[0] and not await _is_left(engine):
                await _verify_move(bucket, row[0])
            else:
                await bucket.require_unclaimed()
                await bucket.claim()
                await terms.set_closed(engine, False)
            expected, values = {"url": row[0]}, {"url": url}
        await engine.compare_and_set(
            OBJECT_STORE, _NAME, expected=expected, values=values, level=Level.QUORUM
        )
    await refresh(worker)


async def _is_left(engine: Engine) -> bool:
    """All parts have been moved back in, so the store may begin anew with another bucket."""
    holders = engine.dump(BLOB_HOLDERS)
    return await terms.is_closed(engine) and await anext(holders, None) is None


async def _verify_move(bucket: Bucket, old_url: str) -> None:
    try:
        await bucket.verify()
    except BlobsUnavailable as error:
        advice = f"This store's parts are in {old_url}. To move them, copy all of that first."
        raise BlobsUnavailable(f"{error} {advice}") from None


def not_ours(bucket: Bucket) -> str:
    return (
        f"The object store {bucket.url} belongs to {bucket.owner}. This store is a copy or has"
        " been moved, so it only reads there. If it replaces that one: mailstore blobs take-over"
    )


def known(worker: Worker) -> Bucket | None:
    return _known.get(worker)


async def current(worker: Worker) -> Bucket | None:
    """As this worker last saw it."""
    return _known[worker] if worker in _known else await refresh(worker)


async def required(worker: Worker, level: Level = Level.QUORUM) -> Bucket:
    """For a caller that has met a blob, which another worker may have been the first to store."""
    if bucket := known(worker) or await refresh(worker, level):
        return bucket
    raise BlobsUnavailable("Some mail is in an object store, but the store does not say in which.")


async def refresh(worker: Worker, level: Level = Level.QUORUM) -> Bucket | None:
    bucket = known(worker)
    url, store_id = await worker.engine.get(OBJECT_STORE, _NAME, level=level) or ("", "")
    if url and (bucket is None or bucket.url != url):
        bucket = Bucket(url, store_id, worker.engine.identity)
    _known[worker] = bucket = bucket or known(worker)
    return bucket


async def watch(worker: Worker) -> None:
    """Logs when the object store goes and when it comes back, and keeps its gauge."""
    trouble = owner = None
    while True:
        with suppress(StoreError):
            bucket = await refresh(worker)  # a command may have named one
            if bucket and not await terms.is_closed(worker.engine):
                trouble = await _look_at(bucket, trouble)
                if bucket.owner != owner and not bucket.is_ours and not trouble:
                    log.warning("%s", not_ours(bucket))
                owner = bucket.owner
        await asyncio.sleep(WATCH_SECONDS)


async def _look_at(bucket: Bucket, last_trouble: str | None) -> str | None:
    trouble = None
    try:
        await bucket.verify()
    except BlobsUnavailable as error:
        trouble = str(error)
    metrics.BLOBS_UP.labels(bucket.url.partition(":")[0]).set(trouble is None)
    if trouble and trouble != last_trouble:
        log.error("%s Until it can, large mail is neither taken nor read.", trouble)
    elif last_trouble and not trouble:
        log.warning("The object store is back.")
    return trouble
