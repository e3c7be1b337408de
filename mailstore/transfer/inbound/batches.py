"""The half of an import that needs no store: cuts mail into batches, and parses them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from mailstore.mail.model.preparing import PreparedMessage, prepare_many
from mailstore.mail.model.values import MAX_TAGS
from mailstore.mail.writes.intake import IMPORT_BATCH
from mailstore.mime.message import Mail
from mailstore.mime.parse import parse
from mailstore.search.text.extracts import Extract, extract_many
from mailstore.transfer.allowed import allowed_marks, allowed_path
from mailstore.transfer.finding.arrivals import first_past
from mailstore.transfer.found import (
    Choice,
    Collections,
    Found,
    NamePath,
    Notice,
    Numbering,
    Position,
    Skipped,
)
from mailstore.transfer.top_up.sightings import Gap, Seen, Sighting, Wanted

BATCH_BYTES = 8 * 2**20  # of raw mail
_GROUP_BYTES = 256 << 10  # of raw mail that goes through the steps of parsing together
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
    for group in _groups(unparsed):
        _add(done, group, index=index)
    return done


def _groups(unparsed: Iterable[Wanted]) -> Iterator[list[Wanted]]:
    """A large message is alone in its group, so memory holds only one such parsed."""
    group: list[Wanted] = []
    size = 0
    for wanted in unparsed:
        if group and size + len(wanted.found.raw) > _GROUP_BYTES:
            yield group
            group, size = [], 0
        group.append(wanted)
        size += len(wanted.found.raw)
    if group:
        yield group


def _add(batch: ImportBatch, group: Sequence[Wanted], *, index: bool) -> None:
    sightings, found = zip(*group, strict=True)
    raws = [each.raw for each in found]
    mails = list(map(parse, raws))
    prepared = prepare_many(raws, mails, list(map(_arrival, found, mails)))
    batch.messages += zip(prepared, sightings, strict=True)
    batch.skipped += filter(None, map(_lost_tags, found, mails))
    if index:
        digests = [each.digest for each in prepared]
        batch.extracts.update(zip(digests, extract_many(mails), strict=True))


def _arrival(found: Found, mail: Mail) -> int:
    if found.received_at is not None:
        return found.received_at
    return first_past(mail.received_at, mail.sent_at, found.file_time)


def _lost_tags(found: Found, mail: Mail) -> Skipped | None:
    if len(found.marks.tags) <= MAX_TAGS or not (surplus := allowed_marks(found.marks)[1]):
        return None
    names = ", ".join(repr("/".join(path)) for path in surplus)
    reason = f"has more than the {MAX_TAGS} that a message may have, and lost {names}"
    return Skipped(f"the tag list of the message {mail.subject[:80]!r}", reason)
