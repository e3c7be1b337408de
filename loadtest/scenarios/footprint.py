"""How many messages a keyspace holds, and how large its files are."""

from collections import Counter
from pathlib import Path

from mailstore.accounts import directory
from mailstore.mail.storage import heads
from mailstore.mail.storage.worker import AccountStore, Worker


async def count_messages(worker: Worker) -> int:
    """All that were ever added, in every account."""
    stores = [AccountStore(worker, each.id) for each in await directory.all_accounts(worker.engine)]
    return sum([(await heads.current(store)).next_message - 1 for store in stores])


def table_sizes(keyspace: Path) -> Counter[str]:
    sizes: Counter[str] = Counter()
    for file in keyspace.glob("*/*.db"):
        sizes[file.parent.name.rpartition("-")[0]] += file.stat().st_size
    return sizes
