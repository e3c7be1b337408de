"""The messages past the last run. Their entries are stored one to a row and matched directly."""

import re
from collections.abc import AsyncIterator, Callable, Iterable, Mapping, Sequence

import zstandard
from msgspec import msgpack

from mailstore.engines.port import Delete, DeleteRange, Put
from mailstore.mail.storage.worker import AccountStore
from mailstore.offloading import offload
from mailstore.schema.tables.search import SEARCH_TAIL
from mailstore.search.storage import entries
from mailstore.search.storage.entries import IndexEntry
from mailstore.search.text import tokens
from mailstore.search.text.syntax import Phrase

_decode = msgpack.Decoder(IndexEntry).decode
_MARK = re.escape(tokens.MARK)


async def load(account_store: AccountStore, numbers: Iterable[int]) -> dict[int, IndexEntry]:
    """The stored entries. Asking by key passes over none of the rows that runs have replaced."""
    keys = [(number,) for number in numbers]
    found = await account_store.engine.get_many(
        SEARCH_TAIL, account_store.account, keys, level=account_store.level
    )
    decompress = zstandard.ZstdDecompressor().decompress
    return {n: _decode(decompress(data)) for n, version, data in found if version == tokens.VERSION}


async def complete(
    account_store: AccountStore, numbers: Sequence[int], known: Mapping[int, IndexEntry]
) -> AsyncIterator[IndexEntry]:
    """The entries of `numbers` in order: those `known`, and the rest made from the mail."""
    ready = [known[number] for number in reversed(numbers) if number in known]
    async for made in entries.make(account_store, [n for n in numbers if n not in known]):
        while ready and ready[-1].number < made.number:
            yield ready.pop()
        yield made
    while ready:
        yield ready.pop()


async def store(account_store: AccountStore, new: Sequence[IndexEntry]) -> None:
    def encode() -> Put:
        compress = zstandard.ZstdCompressor().compress
        rows = [(each.number, tokens.VERSION, compress(msgpack.encode(each))) for each in new]
        return Put(SEARCH_TAIL, rows)

    if new:
        put = await offload(account_store.account, sum(len(each.tokens) for each in new), encode)
        await account_store.engine.write(account_store.account, [put], level=account_store.level)


async def delete(account_store: AccountStore, numbers: Iterable[int]) -> None:
    if keys := [(number,) for number in numbers]:
        deletion = Delete(SEARCH_TAIL, keys)
        await account_store.engine.write(
            account_store.account, [deletion], level=account_store.level
        )


async def delete_below(account_store: AccountStore, end: int | None) -> None:
    deletion = DeleteRange(SEARCH_TAIL, end=end)
    await account_store.engine.write(account_store.account, [deletion], level=account_store.level)


def find(tail: Iterable[IndexEntry], phrase: Phrase) -> list[int]:
    first, search = finder(phrase)
    return [entry.number for entry in tail if first in entry.tokens and search(entry.tokens)]


def finder(phrase: Phrase) -> tuple[bytes, Callable[[bytes], re.Match[bytes] | None]]:
    """Bytes that tokens with the phrase must hold, which is quick to rule out; and the test."""
    suffix = _MARK + phrase.field.value if phrase.field else rb"(?:%s.)?" % _MARK
    pattern, offset = b" ", 0
    for word in phrase.words:
        pattern += rb"[^ ]+ " * (word.offset - offset) + re.escape(word.text)
        pattern += (rb"[^ %s]*" % _MARK if word.prefix else b"") + suffix + b" "
        offset = word.offset + 1
    return b" " + phrase.words[0].text, re.compile(pattern).search


def find_infix(tail: Iterable[IndexEntry], infix: tokens.Infix) -> list[int]:
    likely = (entry for entry in tail if infix.letters in entry.tokens)
    return [entry.number for entry in likely if any(map(infix.is_in, entry.tokens.split()))]
