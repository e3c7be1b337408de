"""Moving an account's stored mail out to the object store, or back in, while it is in use.

A body is rewritten in place, without a commit, and is right at every step. No progress is saved:
a move that was cut short is run again, and passes over what is done.
"""

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from zstandard import ZstdError

from mailstore.admin import collecting
from mailstore.admin.checking.orphans import large_bodies
from mailstore.errors import BlobDamaged
from mailstore.mail.model.values import BodyRef
from mailstore.mail.storage import relocation
from mailstore.mail.storage.blobs import holds, transfers
from mailstore.mail.storage.worker import AccountStore
from mailstore.pooling import each_of
from mailstore.schema.tables.blobs import BLOB_HOLDS

_LONGEST_WRITE = 3600  # seconds; an older hold that no message needs is a crash's

OnProgress = Callable[[int, int], None]


@dataclass(slots=True)
class Moved:
    messages: int = 0  # copies of one count once
    size: int = 0  # by which the store has shrunk or grown, in bytes
    damaged: int = 0  # these stay as they are
    under_way: int = 0  # parts that were still being written, which another run must fetch


async def move_out(
    store: AccountStore, moved: Moved, on_progress: OnProgress = lambda done, total: None
) -> None:
    await _move(store, await large_bodies(store), relocation.move_out, moved, on_progress)


async def move_in(
    store: AccountStore, moved: Moved, on_progress: OnProgress = lambda done, total: None
) -> None:
    """The object store must be closed, or new mail would go on needing it."""
    held = {(pack, part) async for pack, part, _ in holds.of_account(store)}
    outside = [body for body in await large_bodies(store) if body.key in held]
    damaged = await _move(store, outside, relocation.move_in, moved, on_progress)
    await collecting.collect(store.worker, store.account)
    async for _, (pack, part, _, noted_at), _ in store.engine.dump(BLOB_HOLDS, store.account):
        is_recent = time.time() < noted_at + _LONGEST_WRITE
        moved.under_way += is_recent and (pack, part) not in damaged


async def _move(
    store: AccountStore,
    every: list[BodyRef],
    move: Callable[[AccountStore, BodyRef], Awaitable[int]],
    moved: Moved,
    on_progress: OnProgress,
) -> set[tuple[str, int]]:
    """Gives the keys of the damaged bodies."""
    done, damaged = 0, set()

    async def move_one(body: BodyRef) -> None:
        nonlocal done
        try:
            size = await move(store, body)
        except (BlobDamaged, ZstdError):
            damaged.add(body.key)
        else:
            moved.messages += size != 0
            moved.size += size
        on_progress(done := done + 1, len(every))

    await each_of(every, move_one, transfers.AT_ONCE)
    moved.damaged += len(damaged)
    return damaged
