"""Where an import builds its search index: in another process, if there is a core for one."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from mailstore.mail.storage.worker import AccountStore
from mailstore.offloading import offload
from mailstore.search.indexing.building import Encoded
from mailstore.search.indexing.feed import Feed
from mailstore.transfer.inbound.processes import process_pool, run

_WORTH_A_PROCESS = 4 << 20  # bytes of tokens


@asynccontextmanager
async def feeding(store: AccountStore, *, apart: bool) -> AsyncIterator[Feed]:
    async def encode(account: str, weight: int, work: Callable[[], Encoded]) -> Encoded:
        if apart and weight >= _WORTH_A_PROCESS:
            return await run(pool, work)
        return await offload(account, weight, work)

    async with process_pool(1, interrupt=True) as pool, Feed(store, encoder=encode) as feed:
        yield feed
