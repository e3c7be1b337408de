"""What the index takes from mail that this worker has just parsed, so that it need not load it.

It is kept by body, which never changes. So it is right whichever number the message gets, if any.
"""

import asyncio
from weakref import WeakKeyDictionary

from cachetools import TTLCache

from mailstore.mail.model.values import BodyRef
from mailstore.mail.storage.worker import AccountStore, Worker
from mailstore.mime.message import Mail
from mailstore.offloading import ON_THE_LOOP_BYTES
from mailstore.search.text.extracts import Extract, extract

_MAX_BYTES = 8 << 20
_ENTRY_BYTES = 1000
_SECONDS = 60

_extracts = WeakKeyDictionary[Worker, TTLCache[tuple[str, BodyRef], Extract]]()


def hand_over(store: AccountStore, body: BodyRef, mail: Mail, size: int) -> None:
    """Large mail is left to the indexer, which takes room for it and has threads of its own."""

    async def note() -> None:
        await asyncio.sleep(0.001)  # until the commit is waiting for the store
        if store.worker not in _extracts:
            _extracts[store.worker] = TTLCache(_MAX_BYTES, _SECONDS, getsizeof=_size_of)
        _extracts[store.worker][store.account, body] = extract(mail)

    if size <= ON_THE_LOOP_BYTES:
        store.worker.spawn(note())


def extract_of(store: AccountStore, body: BodyRef) -> Extract | None:
    extracts = _extracts.get(store.worker)
    return extracts.get((store.account, body)) if extracts else None


def _size_of(extracted: Extract) -> int:
    return _ENTRY_BYTES + len(extracted.tokens)
