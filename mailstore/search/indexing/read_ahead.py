"""Reading a message's attachments while it is delivered, because a rule asks what they say.

The indexer is handed the texts, so they are read once, and it finds what the rule found.
"""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext, suppress
from weakref import WeakKeyDictionary, WeakValueDictionary

from mailstore.errors import Unavailable
from mailstore.mail.storage.worker import AccountStore, Worker
from mailstore.mime.message import Mail
from mailstore.search.documents.reader import Limits, Reader
from mailstore.search.indexing.files import read_ahead_key, texts_in, tokens_of
from mailstore.search.text.files import PLAIN_FORMATS, documents_of

log = logging.getLogger(__name__)

_LIMITS = Limits()
_READERS = 4  # at work, and at most as many that linger
_LINGER_SECONDS = 10  # starting a child costs far more than reading a usual file


class _Readers:
    """An account has one at a time, so its slow files take only one of the places."""

    def __init__(self) -> None:
        self._places = asyncio.Semaphore(_READERS)
        self._turns = WeakValueDictionary[str, asyncio.Lock]()
        self._idle: dict[str, tuple[Reader, asyncio.Event]] = {}  # the event ends its lingering
        self._is_closing = False

    @asynccontextmanager
    async def lend(self, store: AccountStore) -> AsyncIterator[Reader]:
        async with self._turns.setdefault(store.account, asyncio.Lock()), self._places:
            reader, ended = self._idle.pop(store.account, (Reader(_LIMITS), asyncio.Event()))
            ended.set()
            try:
                yield reader
            except BaseException:
                await reader.aclose()
                raise
            if self._is_closing or len(self._idle) >= _READERS:
                await reader.aclose()
            else:
                self._idle[store.account] = idle = reader, asyncio.Event()
                store.worker.spawn(self._linger(store.account, idle))

    def close(self) -> None:
        self._is_closing = True
        for _, ended in self._idle.values():
            ended.set()

    async def _linger(self, account: str, idle: tuple[Reader, asyncio.Event]) -> None:
        reader, ended = idle
        with suppress(TimeoutError):
            await asyncio.wait_for(ended.wait(), _LINGER_SECONDS)
        if self._idle.get(account) is idle:
            del self._idle[account]
            await reader.aclose()


_readers = WeakKeyDictionary[Worker, _Readers]()


def close(worker: Worker) -> None:
    """Lets the children that linger go, so that the worker need not wait for them."""
    _readers.setdefault(worker, _Readers()).close()


async def file_tokens(store: AccountStore, mail: Mail, digest: bytes) -> bytes:
    """Empty if no file can be read just now: the mail must not wait for that to be mended."""
    documents, readers = list(documents_of(mail)), _readers.setdefault(store.worker, _Readers())
    needs_child = any(format not in PLAIN_FORMATS for _, format in documents)
    try:
        async with readers.lend(store) if needs_child else nullcontext(Reader(_LIMITS)) as reader:
            texts = await texts_in(store, documents, reader, _LIMITS)
    except Unavailable as error:
        log.warning("Rules were tried without the text of attachments: %s", error)
        return b""
    size = sum(4 * len(each.text) + 200 for each in texts)
    store.worker.cache.put(read_ahead_key(store, digest), texts, size)
    return await tokens_of(store, texts)
