"""Reads that see one state.

A commit's batch is not isolated, so a read looks at the head when it has finished, and starts
over if that has moved. That last look makes the first one needless: a worker begins from the
head that it remembers. If that proves to be old, another worker is writing to the account, and
the next few reads do look first, which costs less than starting over.
"""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from mailstore.errors import MailstoreError, StoreError, Unavailable
from mailstore.mail.model.values import Head
from mailstore.mail.storage import heads
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.mail.storage.worker import AccountStore

T = TypeVar("T")

EXACT_TRIES = 3
ALL_TRIES = 12
WARY_LOOKS = 10  # at an unmoved head, before a worker counts on the one that it remembers again


async def read(store: AccountStore, look: Callable[[Snapshot], Awaitable[T]]) -> tuple[T, Head]:
    """What `look` finds, and the head at which it did.

    In an account that never holds still, the answer may mix that state with later ones. The
    changes since that state bring a client to the truth.
    """
    found, head, _ = await _read(store, look)
    return found, head


async def read_cached(
    store: AccountStore, name: str, look: Callable[[Snapshot], Awaitable[bytes]]
) -> tuple[bytes, Head]:
    """As `read`, and kept under the state that it is of. A hit costs one look at the head."""
    cache = store.worker.cache

    async def fetch_or_look(snapshot: Snapshot) -> tuple[bytes, str | None]:
        key = f"{store.account} {snapshot.head.state} {name}"
        if (cached := await cache.fetch(key)) is not None:
            snapshot.is_from_cache = True
            return cached, None
        found = await look(snapshot)
        return found, None if snapshot.is_fleeting else key

    (found, new_key), head, is_exact = await _read(store, fetch_or_look)
    if new_key and is_exact:
        cache.keep(new_key, found)
    return found, head


async def _read(
    store: AccountStore, look: Callable[[Snapshot], Awaitable[T]]
) -> tuple[T, Head, bool]:
    if store.may_be_stale:  # a second look at the head would prove nothing
        head = await heads.current(store)
        return await look(Snapshot(store, head, may_mix=True)), head, False
    await heads.await_own_batch(store)
    known = store.worker.recall(store.account)
    guess = known.head if known and not known.wary_looks else None
    head = guess or await _latest_head(store)
    for tries in range(0 if guess else 1, ALL_TRIES):
        snapshot = Snapshot(store, head, may_mix=tries >= EXACT_TRIES)
        refusal = None
        try:
            found = await look(snapshot)
        except StoreError:
            raise
        except MailstoreError as error:
            refusal = error
        later = head if tries and snapshot.is_from_cache else await _latest_head(store)
        _keep_rulers(snapshot, later)
        is_exact = later.state == head.state
        if is_exact or (snapshot.may_mix and await _segments_stand(snapshot, later)):
            if refusal:
                raise refusal
            return found, head, is_exact
        head = later
    raise Unavailable("The mailbox is changing too fast to be read.")


async def _latest_head(store: AccountStore) -> Head:
    """Also remembers it, and whether it was news to this worker."""
    worker, account = store.worker, store.account
    head = await heads.current(store)
    known = worker.recall(account)
    if known is None:
        worker.remember(account, head, {})
    elif known.head != head:
        worker.remember(account, head, worker.rulers_at(account, head), WARY_LOOKS)
    elif known.wary_looks:
        worker.remember(account, head, known.rulers, known.wary_looks - 1)
    return head


def _keep_rulers(snapshot: Snapshot, later: Head) -> None:
    worker, account, head = snapshot.store.worker, snapshot.account, snapshot.head
    if snapshot.own_rulers and (head.epoch, head.rulers_seq) == (later.epoch, later.rulers_seq):
        worker.remember(account, later, {**worker.rulers_at(account, later), **snapshot.own_rulers})


async def _segments_stand(snapshot: Snapshot, later: Head) -> bool:
    """Whether no rewrite can have emptied a slice that `snapshot` read."""
    rulers = await Snapshot(snapshot.store, later).rulers({span[0] for span in snapshot.spans})
    for view, generation, start, end in snapshot.spans:
        ruler = rulers[view]
        overlapping = [ruler[n] for n in range(ruler.holding(start), ruler.holding(end) + 1)]
        if generation > snapshot.head.seq or any(
            segment.generation != generation for segment in overlapping if segment.first < end
        ):
            return False
    return later.epoch == snapshot.head.epoch
