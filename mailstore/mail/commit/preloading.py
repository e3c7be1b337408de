"""Reading together the rows that several operations will each look up."""

import asyncio
from collections.abc import Iterable

from mailstore.mail.commit.plan import Plan
from mailstore.mail.model import uids
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.schema.tables.mail import THREAD_LINKS, UID_INDEX


async def preload(plan: Plan, *, messages: Iterable[int] = (), links: Iterable[int] = ()) -> None:
    """Reads in two rounds what filing these messages, or adding mail with these links, needs."""
    records, linked = await asyncio.gather(plan.records(messages), linked_threads(plan, links))
    states = [record.state for record in records.values()]
    if states or linked:
        await asyncio.gather(
            plan.threads([*(state.thread for state in states), *linked]),
            plan.rows(UID_INDEX, [(state.folder, state.uid // uids.CHUNK) for state in states]),
        )


async def linked_threads(snapshot: Snapshot, links: Iterable[int]) -> set[int]:
    found = await snapshot.rows(THREAD_LINKS, [(link,) for link in links])
    return {thread for _, thread in found.values()}
