"""What was read from each message's attachments.

Reading a file is dear, and under a limit of time it need not end the same way twice. So the first
outcome is stored, a failure too, and the index, its check and snippets all go by that.
"""

from functools import partial

import zstandard
from msgspec import DecodeError, Struct, msgpack
from pyroaring import BitMap

from mailstore.engines.port import Level, Value
from mailstore.mail.model.values import MessageRecord
from mailstore.mail.storage import ledger
from mailstore.mail.storage.worker import AccountStore
from mailstore.offloading import offload
from mailstore.schema.tables.search import FILE_TEXTS
from mailstore.search.storage import entries
from mailstore.search.text import tokens

_SHELF = 256  # message numbers in one partition
_EXPANSION = 4  # of compressed text


class FileText(Struct, frozen=True, array_like=True):
    id: str  # of the attachment
    name: str
    text: str


async def load(store: AccountStore, record: MessageRecord) -> list[FileText] | None:
    """None if its files have not been read."""
    shelf, key = _shelf(store, record.number), (record.number,)
    row = await store.engine.get(FILE_TEXTS, shelf, key, level=store.level)
    return await _texts_in(store, record, *row[1:]) if row else None


async def keep(store: AccountStore, record: MessageRecord, texts: list[FileText]) -> list[FileText]:
    """Gives the texts that stand, which are another worker's if that was first."""
    engine, shelf, key = store.engine, _shelf(store, record.number), (record.number,)
    size = sum(len(each.text) for each in texts)
    data = await offload(store.account, size, lambda: zstandard.compress(msgpack.encode(texts)))
    values: dict[str, Value] = {"source": _source(record), "texts": data}
    await ledger.note(store, FILE_TEXTS, [shelf])
    expected = None
    while not await engine.compare_and_set(
        FILE_TEXTS, shelf, key, expected=expected, values=values, level=store.level
    ):
        row = await engine.get(FILE_TEXTS, shelf, key, level=Level.SERIAL)
        if row and (standing := await _texts_in(store, record, *row[1:])) is not None:
            return standing
        expected = {"source": row[1]} if row else None
    return texts


async def numbers(store: AccountStore, within: range) -> list[int]:
    """Of the messages that have a row."""
    firsts = range(within.start - within.start % _SHELF, within.stop, _SHELF)
    shelves = [await _sources(store, _shelf(store, first)) for first in firsts]
    return [number for shelf in shelves for number in shelf if number in within]


async def prune(store: AccountStore, live: BitMap) -> None:
    """Deletes the texts of destroyed mail. The messages in `live` are known to exist."""
    async for shelf, _ in ledger.entries(store, FILE_TEXTS):
        doubtful = {
            n: source for n, source in (await _sources(store, shelf)).items() if n not in live
        }
        for number in doubtful.keys() - await entries.existing(store, doubtful):
            expected = {"source": doubtful[number]}
            await store.engine.compare_and_set(
                FILE_TEXTS, shelf, (number,), expected=expected, values=None, level=store.level
            )


async def _sources(store: AccountStore, shelf: str) -> dict[int, str]:
    columns = ("number", "source")
    rows = await store.engine.slice(FILE_TEXTS, shelf, level=store.level, columns=columns)
    return dict(rows)


async def _texts_in(
    store: AccountStore, record: MessageRecord, source: str, data: bytes
) -> list[FileText] | None:
    if source != _source(record):
        return None
    return await offload(store.account, _EXPANSION * len(data), partial(_decode, data))


def _decode(data: bytes) -> list[FileText] | None:
    try:
        return msgpack.decode(zstandard.decompress(data), type=list[FileText])
    except (zstandard.ZstdError, DecodeError):
        return None


def _source(record: MessageRecord) -> str:
    """After a restore from backup, a number may come to mean another message."""
    return f"{tokens.VERSION} {record.fixed.body.pack} {record.fixed.body.part}"


def _shelf(store: AccountStore, number: int) -> str:
    return f"{store.account}/{number // _SHELF}"
