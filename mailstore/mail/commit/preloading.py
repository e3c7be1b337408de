"""Reading together the rows that several operations will each look up."""

import asyncio
from collections.abc import Iterable

from mailstore.mail.commit.plan import Plan
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.schema.tables.mail import THREAD_LINKS


async def preload(plan: Plan, *, messages: Iterable[int] = (), links: Iterable[int] = ()) -> None:
    """Reads in two rounds what filing these messages, or adding mail with these links, needs."""
    records, linked = await asyncio.gather(plan.records(messages), linked_threads(plan, links))
    await plan.threads([*(record.state.thread for record in records.values()), *linked])


async def linked_threads(snapshot: Snapshot, links: Iterable[int]) -> set[int]:
    found = await snapshot.rows(THREAD_LINKS, [(link,) for link in links])
    return {thread for _, thread in found.values()}
