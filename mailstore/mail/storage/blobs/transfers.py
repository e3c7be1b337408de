"""Sending a body's large parts to the object store, and fetching them back."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from mailstore.engines.buckets.bucket import Bucket
from mailstore.errors import BlobDamaged, BlobsUnavailable
from mailstore.mail.model import chunks, recipes, splitting
from mailstore.mail.model.outlines import Outline
from mailstore.mail.model.recipes import Block
from mailstore.mail.model.splitting import Blob
from mailstore.mail.model.values import BodyRef
from mailstore.mail.storage.blobs import attachment, holds, reviews, spool, terms
from mailstore.mail.storage.blobs.reviews import Reason, Review
from mailstore.mail.storage.worker import AccountStore
from mailstore.offloading import offload
from mailstore.pooling import each_of

AT_ONCE = 8
_GET_BYTES = 4 << 20
_CHEAPER_THAN_PARSING = 2


async def destination(store: AccountStore) -> Bucket | None:
    """Holding takes a quorum. Without one a body stays in the store, until its write is applied."""
    if store.may_be_stale or not await attachment.current(store.worker):
        return None
    if await terms.is_closed(store.engine):
        return None
    bucket = await attachment.refresh(store.worker)  # it may have been moved
    assert bucket is not None
    await bucket.require_back()
    await bucket.verify()
    return bucket if bucket.is_ours else None


async def upload(
    store: AccountStore,
    bucket: Bucket,
    body: BodyRef,
    frames: Sequence[bytes],
    outline_of: Callable[[bytes], Outline],
) -> dict[int, bytes]:
    """Gives the recipes that take the place of some of the frames, once their blobs are durable."""

    def split() -> tuple[bytes, list[Blob]]:
        raw = chunks.decompress(frames)
        return raw, splitting.split(raw, outline_of(raw))

    raw, blobs = await offload(store.account, chunks.rough_size(frames), split)
    if not blobs:
        return {}
    await reviews.ask(store, [Review(Reason.NEW, body)])
    names: dict[str, str] = {}

    async def send(blob: Blob) -> None:
        names[blob.digest] = await holds.join(store, body, blob.digest)
        await bucket.put(holds.key_of(names[blob.digest]), blob.data)

    await each_of({blob.digest: blob for blob in blobs}.values(), send, AT_ONCE)
    size = len(raw) // _CHEAPER_THAN_PARSING
    return await offload(store.account, size, lambda: splitting.recipes_for(raw, blobs, names))


async def download(store: AccountStore, stored: Sequence[bytes]) -> bytes:
    """The raw bytes of these chunks, some of which are recipes."""
    bucket = await attachment.required(store.worker, store.level)
    try:
        return await _download(store, bucket, stored)
    except (BlobsUnavailable, BlobDamaged):
        latest = await attachment.refresh(store.worker, store.level)
        if latest is None or latest is bucket:
            raise
    return await _download(store, latest, stored)  # the store has changed its object store


async def _download(store: AccountStore, bucket: Bucket, stored: Sequence[bytes]) -> bytes:
    size = len(stored) * chunks.CHUNK_BYTES // _CHEAPER_THAN_PARSING
    wanted = await offload(
        store.account,
        sum(map(len, stored)),
        lambda: {chunk: recipes.decode(chunk) for chunk in stored if recipes.is_recipe(chunk)},
    )
    frames: dict[Block, bytes] = {}

    async def fetch(run: list[Block]) -> None:
        start = run[0].start
        name, span = run[0].blob, range(start, run[-1].stop)
        data = await spool.read(store.worker, name, span)
        data = data or await bucket.get(holds.key_of(name), span) or b""
        frames.update({block: data[block.start - start : block.stop - start] for block in run})

    def assemble() -> bytes:
        return b"".join(
            recipes.follow(wanted[chunk], frames) if chunk in wanted else chunks.decompress([chunk])
            for chunk in stored
        )

    blocks = {block for each in wanted.values() for block in each.blocks}
    await each_of(_runs(blocks), fetch, AT_ONCE)
    try:
        return await offload(store.account, size, assemble)
    except recipes.WrongBlocks:
        await bucket.verify()
        raise BlobDamaged from None


def _runs(blocks: Iterable[Block]) -> Iterator[list[Block]]:
    """Neighbours in one blob, as many as one request should bring."""
    run: list[Block] = []
    for block in sorted(blocks):
        follows = run and (run[-1].blob, run[-1].stop) == (block.blob, block.start)
        if run and (not follows or block.stop - run[0].start > _GET_BYTES):
            yield run
            run = []
        run.append(block)
    if run:
        yield run
