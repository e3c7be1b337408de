"""The steps that index the text of one account's attachments. Any worker may take them at any time.

They follow the index of the mail, which says what messages have such files. There is no tail: each
step makes a run, however small, and runs are merged as they come to weigh alike.
"""

import time
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import partial

from mailstore.mail.model.preparing import digest_of
from mailstore.mail.model.values import MessageRecord
from mailstore.mail.storage import heads
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.mail.storage.worker import AccountStore
from mailstore.mime.message import Attachment
from mailstore.mime.parse import parse
from mailstore.offloading import offload
from mailstore.search.documents.reader import MAX_CHARACTERS, Reader
from mailstore.search.indexing import building
from mailstore.search.indexing.upkeep import Upkeep
from mailstore.search.storage import blocks, entries, file_texts, manifest, runs, tail
from mailstore.search.storage.blocks import BlockSpan
from mailstore.search.storage.file_texts import FileText
from mailstore.search.storage.manifest import Manifest
from mailstore.search.storage.runs import Run, RunGone
from mailstore.search.text.files import PLAIN_FORMATS, documents_of, plain_text
from mailstore.search.text.tokens import HAS_DOCUMENT, tokenise_texts

MAX_MESSAGE_CHARACTERS = 2 * MAX_CHARACTERS
TURN_SECONDS = 2  # after which a step begins no further message

_MOST_NUMBERS = 1 << 16  # that `postings.invert` takes


@dataclass(frozen=True)
class FileUpkeep:
    upkeep: Upkeep
    reader: Reader

    async def advance(self) -> bool:
        """Takes one step, and says whether another may be due."""
        store = self.upkeep.store
        current = await manifest.load(store)
        try:
            numbers, end = await self._unread(current)
        except RunGone as gone:
            await self.upkeep.retire(store, await manifest.forget(store, gone.run))
            return True
        first = current.files_covered
        if end <= first:
            return False
        tokens, reached = await self._read(numbers, min(end, first + _MOST_NUMBERS))
        run = await building.build_of_files(store, tokens, first, reached)
        await self.upkeep.retire(store, await manifest.publish(store, run, current))
        current = await manifest.load(store)
        if due := self._due_to_merge(current.files):
            await self.upkeep.merge(due, current)
        return reached < end or end <= current.covered

    async def _unread(self, current: Manifest) -> tuple[list[int], int]:
        """The next messages with files to read, and the number up to which there are no others."""
        store, first = self.upkeep.store, max(current.files_covered, 1)
        for run in current.runs:
            if run.last_document >= first:
                return [n for n in await _with_documents(store, run) if n >= first], run.end
        newest = range(max(current.covered, first), (await heads.current(store)).next_message)
        if len(newest) > self.upkeep.sizes.steps[1]:
            return [], 0  # the mail itself is to be indexed first
        made = tail.complete(store, newest, await tail.load(store, newest))
        return [entry.number async for entry in made if entry.has_document], newest.stop

    async def _read(self, numbers: Sequence[int], end: int) -> tuple[dict[int, bytes], int]:
        """The tokens of as many as fit in a turn, and the number up to which that goes."""
        store = self.upkeep.store
        snapshot = Snapshot(store, await heads.current(store))
        tokens: dict[int, bytes] = {}
        weight, deadline = 0, time.monotonic() + TURN_SECONDS
        for number in numbers:
            is_enough = time.monotonic() > deadline or weight >= self.upkeep.sizes.built_weight
            if number >= end or (tokens and is_enough):
                return tokens, min(number, end)
            for record in (await snapshot.records([number])).values():
                tokens[number] = await tokens_of(store, await self._texts(record))
                weight += len(tokens[number])
        return tokens, end

    async def _texts(self, record: MessageRecord) -> list[FileText]:
        store = self.upkeep.store
        if (stored := await file_texts.load(store, record)) is not None:
            return stored
        # A slow file must not hold the room that other mail needs. Few readers work at once.
        documents, digest = await entries.from_bodies(store, [record], _documents)
        texts = store.worker.cache.get(read_ahead_key(store, digest))
        if texts is None:
            texts = await texts_in(store, documents, self.reader)
        await heads.current(store)  # which raises if the account has been removed meanwhile
        return await file_texts.keep(store, record, texts) if documents else []

    def _due_to_merge(self, listed: Sequence[Run]) -> Sequence[Run]:
        """The last runs, from one that weighs no more than all after it. So few are ever left."""
        due, later = len(listed), listed[-1].weight if listed else 0
        for place in reversed(range(len(listed) - 1)):
            weight = listed[place].weight
            if weight + later > self.upkeep.sizes.merged_weight:
                break
            if weight <= later:
                due = place
            later += weight
        return listed[due:]


async def texts_in(
    store: AccountStore, documents: Sequence[tuple[Attachment, str]], reader: Reader
) -> list[FileText]:
    """Of one message's documents, as far as the limits go."""
    texts, allowance = [], MAX_MESSAGE_CHARACTERS
    deadline = time.monotonic() + reader.limits.message_seconds
    for attachment, format in documents:
        if format in PLAIN_FORMATS:
            read = partial(plain_text, attachment, format, MAX_CHARACTERS)
            text = await offload(store.account, len(attachment.content), read)
        else:
            text = await reader.text_of(format, attachment.content)
        if text := text[:allowance]:
            texts.append(FileText(attachment.id, attachment.name or "", text))
        allowance -= len(text)
        if not allowance or time.monotonic() > deadline:
            break
    return texts


def read_ahead_key(store: AccountStore, digest: bytes) -> Hashable:
    """Under this the cache has the texts of a message that were read while it was delivered."""
    return ("read ahead", store.account, digest)


async def tokens_of(store: AccountStore, files: Sequence[FileText]) -> bytes:
    texts = [file.text for file in files]
    return await offload(store.account, sum(map(len, texts)), partial(tokenise_texts, texts))


async def _with_documents(store: AccountStore, run: Run) -> list[int]:
    ((_, block),) = await runs.read_blocks(store, run, HAS_DOCUMENT, 1)
    slots = BlockSpan.decode(block, HAS_DOCUMENT, blocks.past(HAS_DOCUMENT)).slots
    return [run.first + slot for slot in slots.tolist()]


def _documents(raws: list[bytes | None]) -> tuple[list[tuple[Attachment, str]], bytes]:
    """Of one message, with its digest."""
    (raw,) = raws
    return (list(documents_of(parse(raw))), digest_of(raw)) if raw else ([], b"")
