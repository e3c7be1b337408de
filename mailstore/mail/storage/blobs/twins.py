"""Telling that a store has a *twin*: a copy with its identity, as one of a whole disk is.

Each daily purge leaves a new random seal in both the store and the bucket. A store that finds a
seal which it did not leave has a twin, or is an earlier state of itself. It then marks the bucket
as *disputed*, and neither of them deletes anything until the operator has chosen one.
"""

import secrets

from mailstore.engines.buckets.bucket import Bucket
from mailstore.engines.port import Engine
from mailstore.mail.storage.blobs import terms

_DISPUTED = b"disputed"


async def may_delete(engine: Engine, bucket: Bucket) -> bool:
    await bucket.verify()  # in another bucket, deleting would succeed and free nothing
    return bucket.is_ours and not await is_disputed(engine, bucket)


async def is_disputed(engine: Engine, bucket: Bucket) -> bool:
    found = await bucket.get(_key(bucket))
    return found is not None and found not in map(_written, await terms.seals(engine))


async def renew_seal(engine: Engine, bucket: Bucket) -> bool:
    """False if the bucket is disputed."""
    if await is_disputed(engine, bucket):
        await bucket.put(_key(bucket), _DISPUTED)
        return False
    await seal(engine, bucket)
    return True


async def seal(engine: Engine, bucket: Bucket) -> None:
    """The store also keeps the seal that is in the bucket now, in case this is cut short."""
    found, new = await bucket.get(_key(bucket)) or b"", secrets.randbits(31)
    await terms.set_seals(engine, int(found) if found.isdigit() else new, new)
    await bucket.put(_key(bucket), _written(new))


def advice(bucket: Bucket) -> str:
    return (
        f"Another copy of this store has used the object store {bucket.url}, so nothing is deleted"
        " there. Once no other copy uses it: mailstore blobs take-over --yes"
    )


def _key(bucket: Bucket) -> str:
    return f"seals/{bucket.store_id}"


def _written(seal: int) -> bytes:
    return b"%d" % seal
