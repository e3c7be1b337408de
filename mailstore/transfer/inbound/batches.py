"""The half of an import that needs no store: cuts mail into batches, and parses them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from mailstore.mail.model.preparing import PreparedMessage, prepare
from mailstore.mail.model.values import MAX_TAGS
from mailstore.mail.writes.intake import IMPORT_BATCH
from mailstore.mime.parse import parse
from mailstore.search.text.extracts import Extract, extract
from mailstore.transfer.allowed import allowed_marks, allowed_path
from mailstore.transfer.finding.arrivals import first_past
from mailstore.transfer.found import (
    Choice,
    Collections,
    NamePath,
    Notice,
    Numbering,
    Position,
    Skipped,
)
from mailstore.transfer.top_up.sightings import Gap, Seen, Sighting, Wanted

BATCH_BYTES = 8 * 2**20  # of raw mail
_SETTLED_BATCH = 10_000  # only so that progress shows


@dataclass(slots=True)
class ImportBatch:
    unparsed: list[Wanted] = field(default_factory=list)
    messages: list[tuple[PreparedMessage, Sighting]] = field(default_factory=list)
    settled: int = 0  # how many more messages the account is known to have
    numberings: list[Numbering] = field(default_factory=list)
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
    is_whole: bool = True
    is_last: bool = False


def batches(seen: Iterable[Seen]) -> Iterator[ImportBatch]:
    batch = ImportBatch()
    for item in seen:
        match item:
            case Wanted():
                batch.unparsed.append(item)
                batch.size += len(item.found.raw)
            case Sighting():
                batch.settled += 1
            case Gap():
                batch.is_whole = False
            case Numbering():
                batch.numberings.append(item)
            case Collections():
                batch.folders += filter(None, map(allowed_path, item.folders))
                batch.tags += filter(None, map(allowed_path, item.tags))
                batch.tag_keywords.update(item.tag_keywords)
                batch.unsubscribed += map(allowed_path, item.unsubscribed)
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
            or len(batch.folders) + len(batch.tags) + len(batch.notices) >= IMPORT_BATCH
            or batch.settled >= _SETTLED_BATCH
        ):
            yield batch
            batch = ImportBatch()
    batch.is_last = True
    yield batch


def parsed(batch: ImportBatch, *, index: bool) -> ImportBatch:
    """Takes the raw mail out of `batch`, which its reader may still hold."""
    unparsed, batch.unparsed = batch.unparsed, []
    done = replace(batch, messages=[], extracts={})
    for wanted in unparsed:
        _add(done, wanted, index=index)
    return done


def _add(batch: ImportBatch, wanted: Wanted, *, index: bool) -> None:
    sighting, found = wanted
    mail = parse(found.raw)
    received_at = found.received_at
    if received_at is None:
        received_at = first_past(mail.received_at, mail.sent_at, found.file_time)
    prepared = prepare(found.raw, mail, received_at=received_at)
    batch.messages.append((prepared, sighting))
    if len(found.marks.tags) > MAX_TAGS and (surplus := allowed_marks(found.marks)[1]):
        names = ", ".join(repr("/".join(path)) for path in surplus)
        reason = f"has more than the {MAX_TAGS} that a message may have, and lost {names}"
        batch.skipped.append(Skipped(f"the tag list of the message {mail.subject[:80]!r}", reason))
    if index:
        batch.extracts[prepared.digest] = extract(mail)
