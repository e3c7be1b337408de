"""Where a query matched a message outside its text: the subject, the sender and the files."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from pyroaring import BitMap

from mailstore.errors import BlobsUnavailable
from mailstore.mail.model.summaries import summary_of
from mailstore.mail.model.values import MessageRecord
from mailstore.mime.parse import parse
from mailstore.offloading import offload
from mailstore.search.query.index import Index
from mailstore.search.query.matching import Matches
from mailstore.search.query.snippets import Marker, Snippet, marked_phrases
from mailstore.search.storage import file_texts
from mailstore.search.storage.entries import from_bodies
from mailstore.search.storage.runs import RunGone
from mailstore.search.text.tokens import Field

MAX_FILES = 10  # of one result

_AT_ONCE = 8  # messages whose files are looked at


@dataclass(frozen=True, slots=True)
class FileMatch:
    id: str
    name: Snippet
    snippet: Snippet | None = None  # of its text, if that matched


@dataclass(frozen=True, slots=True)
class Marks:
    """Each text is None unless it has a match."""

    message: int
    subject: Snippet | None
    from_name: Snippet | None
    from_email: Snippet | None
    files: Sequence[FileMatch]


async def marks(
    index: Index, matches: Matches, records: Sequence[MessageRecord]
) -> dict[int, Marks]:
    """By message number, for those that have any."""
    subject, sender = Marker(matches.query, Field.SUBJECT), Marker(matches.query, Field.FROM)
    summaries = {record.number: summary_of(record.summary) for record in records}
    attached = BitMap(number for number, each in summaries.items() if each.has_attachments)
    named = await _named(index, matches, attached)
    files = await _files(index, matches, named, records)

    def mark_all() -> dict[int, Marks]:
        found = {}
        for number, summary in summaries.items():
            who = summary.sender
            texts = (
                subject.marked(summary.subject),
                sender.marked(who.name) if who and who.name else None,
                sender.marked(who.email) if who else None,
            )
            if any(texts) or files.get(number):
                found[number] = Marks(number, *texts, files.get(number, ()))
        return found

    size = sum(len(record.summary) for record in records)
    return await offload(index.store.account, size, mark_all)


async def _named(index: Index, matches: Matches, numbers: BitMap) -> BitMap:
    """Those that may have a file whose name matches. No other is read for its names."""
    phrases = marked_phrases(matches.query, Field.FILENAME) if numbers else []
    try:
        found = await asyncio.gather(
            *(index.find(replace(p, field=Field.FILENAME)) for p in phrases)
        )
    except RunGone:
        return numbers
    return numbers & BitMap().union(*(having for having, _ in found))


async def _files(
    index: Index, matches: Matches, named: BitMap, records: Sequence[MessageRecord]
) -> dict[int, list[FileMatch]]:
    store, cache = index.store, index.store.worker.cache
    names, texts = Marker(matches.query, Field.FILENAME), Marker(matches.query)

    async def files_of(record: MessageRecord) -> list[FileMatch]:
        by_name, by_text = record.number in named, record.number in matches.in_files
        key = ("files", record.fixed.body, names.key, texts.key, by_name, by_text)
        files: list[FileMatch] | None = cache.get(key)
        if files is None:
            try:
                by_names = partial(_by_name, names)
                found = await from_bodies(store, [record], by_names) if by_name else {}
            except BlobsUnavailable:  # the result stands without them
                return []
            if by_text and (stored := await file_texts.load(store, record)):
                size = sum(len(each.text) for each in stored)
                cut = partial(_by_text, names, texts, stored)
                found |= await offload(store.account, size, cut)
            files = list(found.values())[:MAX_FILES]
            cache.put(key, files, 1_500 * len(files))
        return files

    wanted = [r for r in records if r.number in named or r.number in matches.in_files]
    answers = []
    for start in range(0, len(wanted), _AT_ONCE):
        answers += await asyncio.gather(*map(files_of, wanted[start : start + _AT_ONCE]))
    return {record.number: files for record, files in zip(wanted, answers, strict=True)}


def _by_name(names: Marker, raws: list[bytes | None]) -> dict[str, FileMatch]:
    attachments = (each for raw in raws if raw for each in parse(raw).every_attachment())
    return {
        a.id: FileMatch(a.id, name) for a in attachments if (name := names.marked(a.name or ""))
    }


def _by_text(
    names: Marker, texts: Marker, stored: Sequence[file_texts.FileText]
) -> dict[str, FileMatch]:
    return {
        file.id: FileMatch(file.id, names.marked(file.name) or Snippet(file.name, ()), snippet)
        for file in stored
        if (snippet := texts.snippet(file.text)).ranges
    }
