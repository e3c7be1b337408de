"""Reading a message's attachments while it is delivered, because a rule asks what they say.

The indexer is handed the texts, so they are read once, and it finds what the rule found.
"""

import logging
from contextlib import nullcontext
from weakref import WeakKeyDictionary

from mailstore.errors import Unavailable
from mailstore.mail.storage.worker import AccountStore, Worker
from mailstore.mime.message import Mail
from mailstore.search.documents.reader import Reader
from mailstore.search.documents.readers import Readers
from mailstore.search.indexing.files import read_ahead_key, texts_in, tokens_of
from mailstore.search.text.files import PLAIN_FORMATS, documents_of

log = logging.getLogger(__name__)

_PLACES = 4  # apart from the indexer's, for which no delivery should wait
_readers = WeakKeyDictionary[Worker, Readers]()


async def close(worker: Worker) -> None:
    await _readers_of(worker).aclose()


async def file_tokens(store: AccountStore, mail: Mail, digest: bytes) -> bytes:
    """Empty if no file can be read just now: the mail must not wait for that to be mended."""
    documents, readers = list(documents_of(mail)), _readers_of(store.worker)
    needs_child = any(format not in PLAIN_FORMATS for _, format in documents)
    lending = readers.lend(store.account) if needs_child else nullcontext(Reader(readers.limits))
    try:
        async with lending as reader:
            texts = await texts_in(store, documents, reader)
    except Unavailable as error:
        log.warning("Rules were tried without the text of attachments: %s", error)
        return b""
    size = sum(4 * len(each.text) + 200 for each in texts)
    store.worker.cache.put(read_ahead_key(store, digest), texts, size)
    return await tokens_of(store, texts)


def _readers_of(worker: Worker) -> Readers:
    return _readers.setdefault(worker, Readers(_PLACES))
