"""A page of any listing, from any place, in either direction.

Listings ascend. The opposite order is their mirror, and only this module knows of it.
"""

import asyncio
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from mailstore.errors import AnchorNotFound
from mailstore.mail.model.cursors import Cursor
from mailstore.mail.model.orders import LOWEST_KEY, PAST_ALL_KEYS, Order, message_of, thread_of
from mailstore.mail.model.pages import Anchor, Page, Seek, Start
from mailstore.mail.model.summaries import conversation
from mailstore.mail.model.values import MessageRecord
from mailstore.mail.reads.listings import Listing, thread_key
from mailstore.mail.storage.snapshot import Snapshot


async def page_of(
    listing: Listing, start: Start, limit: int, *, mirrored: bool, may_mix: bool
) -> Page:
    total, anchor_position = listing.total, None
    match start:
        case Cursor():
            return await _beside(listing, start, limit, mirrored)
        case Anchor(number, offset):
            key = await listing.find(number) if number else None
            if key is None:
                raise AnchorNotFound("The anchor is not in this list.")
            rank = await listing.rank(key)
            anchor_position = total - 1 - rank if mirrored else rank
            position = anchor_position + offset
        case Seek(low, high, offset):
            rank = await listing.rank(high if mirrored else low)
            anchor_position = total - rank if mirrored else rank
            position = anchor_position + offset
        case _:
            position = start + total if start < 0 else start
    first = min(max(position, 0), total)
    if may_mix and (cursor := await _gap_before(listing, first, mirrored)):
        # Counts may be behind the rows, so they find the page's start and rows decide the rest.
        page = await _beside(listing, cursor, limit, mirrored)
        return replace(page, position=first, anchor_position=anchor_position)
    last = min(first + limit, total)
    low_rank, high_rank = (total - last, total - first) if mirrored else (first, last)
    keys = await listing.at(low_rank, high_rank)
    gap = LOWEST_KEY if high_rank == 0 else PAST_ALL_KEYS
    down, up = _cursors(keys, gap, low_rank > 0, high_rank < total)
    if mirrored:
        return Page(keys[::-1], total, first, down, up, anchor_position)
    return Page(keys, total, first, up, down, anchor_position)


async def _gap_before(listing: Listing, position: int, mirrored: bool) -> Cursor | None:
    if position == 0:
        return Cursor(PAST_ALL_KEYS if mirrored else LOWEST_KEY, mirrored)
    if position == listing.total:
        return None
    rank = listing.total - 1 - position if mirrored else position
    keys = await listing.at(rank, rank + 1)
    return Cursor(keys[0] + b"\x00" * mirrored, mirrored) if keys else None


async def _beside(listing: Listing, cursor: Cursor, limit: int, mirrored: bool) -> Page:
    bound, below = cursor
    rank, found = await asyncio.gather(
        listing.rank(bound), listing.beside(bound, limit + 1, below=below)
    )
    total, keys, goes_on = listing.total, sorted(found[:limit]), len(found) > limit
    if below:
        low_rank = rank - len(keys)
        down, up = _cursors(keys, bound, goes_on, rank < total)
    else:
        low_rank = rank
        down, up = _cursors(keys, bound, rank > 0, goes_on)
    if mirrored:
        return Page(keys[::-1], total, max(total - low_rank - len(keys), 0), down, up)
    return Page(keys, total, max(low_rank, 0), up, down)


def _cursors(
    keys: list[bytes], gap: bytes, more_below: bool, more_above: bool
) -> tuple[Cursor | None, Cursor | None]:
    """The ways on from ascending `keys`, or from `gap` if there are none."""
    low, high = (keys[0], keys[-1] + b"\x00") if keys else (gap, gap)
    return (Cursor(low, True) if more_below else None, Cursor(high, False) if more_above else None)


async def records_at(snapshot: Snapshot, keys: list[bytes], order: Order) -> list[MessageRecord]:
    return list((await snapshot.records([message_of(key, order) for key in keys])).values())


async def keys_of_threads(
    snapshot: Snapshot, numbers: Iterable[int], collection: int
) -> list[bytes]:
    """The keys of those of the threads that a collection lists, in the order asked for."""
    await snapshot.collection(collection)
    threads = (await snapshot.threads(numbers)).values()
    return list(dict.fromkeys(filter(None, (thread_key(t, collection) for t in threads))))


async def conversations_at(
    snapshot: Snapshot, keys: list[bytes]
) -> list[tuple[dict[str, Any], MessageRecord]]:
    """Conversation rows, each with the message that gave it its place."""
    pairs = [(thread_of(key), message_of(key, Order.CONVERSATION)) for key in keys]
    threads, records = await asyncio.gather(
        snapshot.threads([thread for thread, _ in pairs]),
        snapshot.records([newest for _, newest in pairs]),
    )
    return [
        (conversation(snapshot.ids, threads[thread], records[newest]), records[newest])
        for thread, newest in pairs
        if thread in threads and newest in records
    ]
