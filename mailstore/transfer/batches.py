"""The half of an import that needs no store: cuts mail into batches, and parses them."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache

from mailstore.mail.model.preparing import PreparedMessage, prepare
from mailstore.mail.model.values import MAX_TAGS
from mailstore.mail.writes.collections import MAX_NAME
from mailstore.mail.writes.intake import IMPORT_BATCH
from mailstore.mime.parse import parse
from mailstore.search.text.extracts import Extract, extract
from mailstore.transfer.arrivals import first_past
from mailstore.transfer.found import (
    Choice,
    Collections,
    Found,
    Item,
    Marks,
    NamePath,
    Notice,
    Position,
    Skipped,
)

Source = Callable[[], Iterable[Item]]

BATCH_BYTES = 8 * 2**20  # of raw mail


@dataclass(slots=True)
class ImportBatch:
    unparsed: list[Found] = field(default_factory=list)
    messages: list[tuple[PreparedMessage, Marks]] = field(default_factory=list)
    extracts: dict[bytes, Extract] = field(default_factory=dict)  # for the index, by digest
    folders: list[NamePath] = field(default_factory=list)
    tags: list[NamePath] = field(default_factory=list)
    tag_keywords: dict[NamePath, str] = field(default_factory=dict)
    unsubscribed: list[NamePath] = field(default_factory=list)
    choices: list[Choice] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)
    position: Position | None = None
    size: int = 0  # of its raw mail
    is_last: bool = False


def batches(source: Source) -> Iterator[ImportBatch]:
    batch = ImportBatch()
    for item in source():
        match item:
            case Found():
                batch.unparsed.append(item)
                batch.size += len(item.raw)
            case Collections():
                batch.folders += filter(None, map(_allowed_path, item.folders))
                batch.tags += filter(None, map(_allowed_path, item.tags))
                batch.tag_keywords.update(item.tag_keywords)
                batch.unsubscribed += map(_allowed_path, item.unsubscribed)
            case Choice():
                batch.choices.append(item)
            case Skipped():
                batch.skipped.append(item)
            case Notice():
                batch.notices.append(item)
            case Position():
                batch.position = item
        if (
            batch.size >= BATCH_BYTES
            or max(len(batch.unparsed), len(batch.skipped)) >= IMPORT_BATCH
        ):
            yield batch
            batch = ImportBatch()
    batch.is_last = True
    yield batch


def parsed(batch: ImportBatch, *, index: bool) -> ImportBatch:
    """Takes the raw mail out of `batch`, which its reader may still hold."""
    unparsed, batch.unparsed = batch.unparsed, []
    done = replace(batch, messages=[], extracts={})
    for found in unparsed:
        _add(done, found, index=index)
    return done


def _add(batch: ImportBatch, found: Found, *, index: bool) -> None:
    mail = parse(found.raw)
    received_at = found.received_at
    if received_at is None:
        received_at = first_past(mail.received_at, mail.sent_at, found.file_time)
    prepared = prepare(found.raw, mail, received_at=received_at)
    marks, surplus = _allowed(found.marks)
    batch.messages.append((prepared, marks))
    if surplus:
        names = ", ".join(repr("/".join(path)) for path in surplus)
        reason = f"has more than the {MAX_TAGS} that a message may have, and lost {names}"
        batch.skipped.append(Skipped(f"the tag list of the message {mail.subject[:80]!r}", reason))
    if index:
        batch.extracts[prepared.digest] = extract(mail)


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
