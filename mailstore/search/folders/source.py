"""What one query of a folder reads."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from pyroaring import BitMap

from mailstore.mail.model.values import MERGED
from mailstore.mail.storage.bitmaps import load_set
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.offloading import offload
from mailstore.search.indexing.indexer import Indexer
from mailstore.search.query.index import Index, open_index
from mailstore.search.query.matching import looks_in_files
from mailstore.search.query.ordering import survivors
from mailstore.search.storage.columns import Column
from mailstore.search.storage.packing import Integers
from mailstore.search.text.syntax import Phrase


@dataclass(slots=True)
class Source:
    indexer: Indexer
    snapshot: Snapshot
    _index: Index | None = None

    async def index(self) -> Index:
        if self._index is None:
            self._index = await open_index(self.indexer, self.snapshot)
        return self._index

    async def column(self, name: str, numbers: Integers) -> Column:
        """The values of those messages, with labels that others have too.

        A worker keeps a column for the whole account, by message number. No value ever changes,
        so moves and flags leave it alone, and new mail only makes it longer.
        """
        account, head = self.snapshot.account, self.snapshot.head
        cache, key = self.snapshot.store.worker.cache, ("whole column", account, head.epoch, name)
        whole: Column
        whole, size = cache.get(key) or (Column(np.empty(0, np.int64)), 0)
        if len(numbers) and numbers.max() >= len(whole.values):
            index = await self.index()
            more = await index.column(name, np.arange(len(whole.values), head.next_message))
            work = more.memory + len(whole.labels)
            whole = await offload(account, work, partial(whole.followed_by, more))
            cache.put(key, (whole, size := size + more.weigh()), size)
        return Column(whole.values[numbers], whole.labels)

    async def threads(self, numbers: Integers) -> Integers:
        stored = await self.column("thread", numbers)
        merged = await load_set(self.snapshot, MERGED)
        return await survivors(self.snapshot, stored.values, merged)

    async def having(self, phrase: Phrase | None) -> BitMap:
        """The messages that the query language would find."""
        if phrase is None:
            return BitMap()
        index = await self.index()
        found, _ = await index.find(phrase)
        if looks_in_files(phrase):
            self.snapshot.is_fleeting |= index.has_unread_files
            found |= (await index.find_in_files(phrase))[0]
        return found
