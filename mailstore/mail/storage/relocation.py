"""Rewriting one stored body, so that its large parts are in the object store or are not."""

from functools import partial

from mailstore.engines.port import Put
from mailstore.errors import NotFound, Unavailable
from mailstore.mail.model.outlines import outline_of
from mailstore.mail.model.recipes import is_recipe
from mailstore.mail.model.splitting import MIN_BLOB_BYTES
from mailstore.mail.model.values import BodyRef
from mailstore.mail.storage.blobs import holds, reviews, transfers
from mailstore.mail.storage.bodies import frames, runs, stored_chunks
from mailstore.mail.storage.worker import AccountStore
from mailstore.schema.tables.mail import MESSAGES


async def move_out(store: AccountStore, location: BodyRef) -> int:
    """Sends a stored body's large parts to the object store. Gives the bytes that this frees.

    Each chunk is right by itself, so readers may see any mix of old and new ones.
    """
    try:
        stored = await stored_chunks(store, location, range(location.chunks))
    except NotFound:
        return 0
    if sum(len(chunk) for chunk in stored if not is_recipe(chunk)) < MIN_BLOB_BYTES:
        return 0
    if not (bucket := await transfers.destination(store)):
        return 0
    if not (whole := await frames(store, location, stored)):
        return 0
    recipes = await transfers.upload(store, bucket, location, whole, outline_of)
    new = {number: recipe for number, recipe in recipes.items() if not is_recipe(stored[number])}
    await _replace_chunks(store, location, new)
    return sum(len(stored[number]) - len(recipe) for number, recipe in new.items())


async def move_in(store: AccountStore, location: BodyRef) -> int:
    """The reverse of `move_out`. Gives the bytes that it takes."""
    read = partial(stored_chunks, store, location, range(location.chunks))
    try:
        if not (whole := await frames(store, location, stored := await read())):
            return 0
        # If the body is discarded meanwhile, the sweep must find the chunks that come after that.
        await reviews.ask(store, [reviews.Review(reviews.Reason.NEW, location)])
        new = {number: whole[number] for number, chunk in enumerate(stored) if is_recipe(chunk)}
        await _replace_chunks(store, location, new)
        if any(map(is_recipe, await read())):
            raise Unavailable("A message was stored by a server whose clock is ahead of this one.")
    except NotFound:
        return 0
    await holds.release(store, location)
    return sum(len(frame) - len(stored[number]) for number, frame in new.items())


async def _replace_chunks(store: AccountStore, location: BodyRef, new: dict[int, bytes]) -> None:
    rows = [(location.part, *each) for each in new.items()]
    for some in runs(rows, lambda row: len(row[-1])):
        await store.engine.write(location.pack, [Put(MESSAGES, some)], level=store.level)
