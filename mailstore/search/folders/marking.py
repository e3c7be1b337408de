"""Where the words that some criteria ask for are in a message's subject and text."""

from collections.abc import Iterator, Sequence

from mailstore.mail.model.criteria import (
    AllOf,
    AnyOf,
    BodyHolds,
    Criteria,
    FieldHolds,
    HasWords,
    Not,
)
from mailstore.mail.model.summaries import summary_of
from mailstore.mail.model.values import MessageRecord
from mailstore.mail.storage.worker import AccountStore
from mailstore.offloading import offload
from mailstore.search.query import texts
from mailstore.search.query.language import phrase_of
from mailstore.search.query.snippets import Marker, Snippet
from mailstore.search.text.syntax import And, Phrase


async def snippets(
    store: AccountStore, criteria: Criteria, records: Sequence[MessageRecord]
) -> list[tuple[Snippet | None, Snippet | None]]:
    marker = Marker(And(tuple(_phrases(criteria, in_subject=True))))
    subjects = [summary_of(record.summary).subject for record in records]
    size = sum(map(len, subjects))
    marked = await offload(store.account, size, lambda: list(map(marker.marked, subjects)))
    cut = await texts.snippets(store, And(tuple(_phrases(criteria, in_subject=False))), records)
    return [
        (subject, text if (text := cut[record.number]).ranges else None)
        for record, subject in zip(records, marked, strict=True)
    ]


def _phrases(criteria: Criteria, *, in_subject: bool, wanted: bool = True) -> Iterator[Phrase]:
    """A substring is marked where it begins a word."""
    typed = ""
    match criteria:
        case Not(part):
            yield from _phrases(part, in_subject=in_subject, wanted=not wanted)
        case AllOf(parts) | AnyOf(parts):
            for part in parts:
                yield from _phrases(part, in_subject=in_subject, wanted=wanted)
        case HasWords(text):
            typed = text
        case FieldHolds("subject", text) if in_subject:
            typed = f"{text}*"
        case BodyHolds(text) if not in_subject:
            typed = f"{text}*"
    if wanted and (phrase := phrase_of(typed)):
        yield phrase
