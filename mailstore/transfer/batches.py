"""The half of an import that needs no store: parses mail, and cuts it into batches."""

import re
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache

from mailstore.mail.model.preparing import PreparedMessage, prepare
from mailstore.mail.model.values import MAX_TAGS
from mailstore.mail.writes.collections import MAX_NAME
from mailstore.mail.writes.intake import IMPORT_BATCH
from mailstore.mime.parse import parse
from mailstore.search.text.tokens import tokenise
from mailstore.transfer.found import (
    Choice,
    Collections,
    Found,
    Item,
    Marks,
    NamePath,
    Position,
    Skipped,
)

Source = Callable[[], Iterable[Item]]

_BATCH_BYTES = 8 * 2**20  # of raw mail; at most three batches are in memory at once


@dataclass(slots=True)
class ImportBatch:
    messages: list[tuple[PreparedMessage, Marks]] = field(default_factory=list)
    tokens: dict[bytes, bytes] = field(default_factory=dict)  # for the index, by arrival's digest
    folders: list[NamePath] = field(default_factory=list)
    tags: list[NamePath] = field(default_factory=list)
    choices: list[Choice] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    position: Position | None = None


def batches(source: Source, *, index: bool) -> Iterator[ImportBatch]:
    batch, size = ImportBatch(), 0
    for item in source():
        match item:
            case Found():
                _add(batch, item, index=index)
                size += len(item.raw)
            case Collections():
                batch.folders += filter(None, map(_allowed_path, item.folders))
                batch.tags += filter(None, map(_allowed_path, item.tags))
            case Choice():
                batch.choices.append(item)
            case Skipped():
                batch.skipped.append(item)
            case Position():
                batch.position = item
        if size >= _BATCH_BYTES or max(len(batch.messages), len(batch.skipped)) >= IMPORT_BATCH:
            yield batch
            batch, size = ImportBatch(), 0
    yield batch


def _add(batch: ImportBatch, found: Found, *, index: bool) -> None:
    mail = parse(found.raw)
    times = (found.received_at, mail.received_at, mail.sent_at, found.file_time, int(time.time()))
    received_at = next(seconds for seconds in times if seconds is not None)
    prepared = prepare(found.raw, mail, received_at=received_at)
    marks, surplus = _allowed(found.marks)
    batch.messages.append((prepared, marks))
    if surplus:
        names = ", ".join(repr("/".join(path)) for path in surplus)
        reason = f"has more than the {MAX_TAGS} that a message may have, and lost {names}"
        batch.skipped.append(Skipped(f"the tag list of the message {mail.subject[:80]!r}", reason))
    if index:
        batch.tokens[prepared.digest] = tokenise(mail)


@lru_cache(256)  # so that equal marks are also pickled once a batch
def _allowed(marks: Marks) -> tuple[Marks, tuple[NamePath, ...]]:
    """Other programs allow what a mailbox does not, and that must not cost the message.

    The second value is the tags that there is no room for.
    """
    tags = tuple(dict.fromkeys(filter(None, map(_allowed_path, marks.tags))))
    return replace(marks, folder=_allowed_path(marks.folder), tags=tags[:MAX_TAGS]), tags[MAX_TAGS:]


def _allowed_path(path: NamePath) -> NamePath:
    names = (re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", "\ufffd", name) for name in path)
    return tuple(name[:MAX_NAME] for name in names if name[:MAX_NAME].strip())
