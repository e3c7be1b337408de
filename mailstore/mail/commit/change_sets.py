"""What the log says of a commit: the messages, threads and collections that it changed."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, cast

from mailstore.mail.commit.plan import Replaced
from mailstore.mail.model.edits import wordless
from mailstore.mail.model.threads import shown_members
from mailstore.mail.model.values import (
    BUILT_IN,
    ChangeSet,
    Collection,
    Delta,
    FinishedSend,
    Kind,
    MessageRecord,
)
from mailstore.schema.table import Table
from mailstore.schema.tables.filters import FILTERS
from mailstore.schema.tables.mail import COLLECTIONS, HEADERS, THREADS
from mailstore.schema.tables.submissions import SUBMISSIONS


def change_set(
    replaced: Mapping[Table, Replaced],
    delivered: Sequence[int],
    touched: Sequence[tuple[int, int, int]],
    sends: tuple[FinishedSend, ...],
) -> ChangeSet:
    records = replaced[HEADERS]
    stored, listed = _delta(records, lambda record: record), _delta(records, _as_listed)
    earlier = [(old.number, wordless(old.state)) for old, new in records.values() if old and new]
    return ChangeSet(
        messages=stored,
        threads=_thread_delta(replaced, set(listed.updated)),
        collections=_delta(replaced[COLLECTIONS], _as_shown),
        delivered=tuple(delivered),
        earlier_states=tuple(earlier),
        touched=tuple(touched),
        listed=None if listed == stored else listed,
        sends=sends,
        flagged=tuple(_flagged(records)),
        folders=_delta(replaced[COLLECTIONS], _as_counted),
        reshapes_folders=_delta(replaced[COLLECTIONS], _as_placed) != Delta(),
        touches_sending=bool(replaced.get(FILTERS) or replaced.get(SUBMISSIONS))
        or any(_as_sent(old) != _as_sent(new) for old, new in records.values()),
    )


def _flagged(records: Replaced) -> Iterator[tuple[int, int, int]]:
    """A message gets a new modseq just when its folder or its flags change."""
    for (number,), (old, new) in records.items():
        before, after = (0 if not r or r.state.deleted else r.state.thread for r in (old, new))
        if before != after or (after and old.state.modseq != new.state.modseq):
            yield cast(int, number), before, after


def _as_sent(record: MessageRecord | None) -> object:
    return (record.state.delivery or record.state.timer) if record else None


def _as_placed(folder: Collection) -> object:
    if folder.deleted or folder.kind is not Kind.FOLDER:
        return None
    return folder.name, folder.parent, folder.subscribed, folder.sort_order


def _as_counted(folder: Collection) -> object:
    return (placed := _as_placed(folder)) and (placed, folder.counts.listed)


def _as_listed(record: MessageRecord) -> object:
    s = record.state
    marks = (s.folder, s.tags, s.seen, s.starred, s.answered, s.thread, s.delivery, s.sent_by)
    return None if s.deleted else (record.summary, marks, s.timer and s.timer.at, s.woke_at)


def _as_shown(collection: Collection) -> object:
    if collection.deleted or collection.kind is Kind.KEYWORD:
        return None
    return collection.name, collection.parent, collection.counts.listed


def _thread_delta(replaced: Mapping[Table, Replaced], changed: set[int]) -> Delta:
    """An open thread shows its messages, and so more of each than the thread's own row holds."""
    own = _delta(replaced[THREADS], shown_members)
    kept = (new for old, new in replaced[HEADERS].values() if old and new)
    refiled = {new.state.thread for new in kept if new.number in changed}
    return Delta(own.created, tuple(refiled.union(own.updated) - {*own.created}), own.destroyed)


def _delta(pairs: Replaced, shown: Callable[[Any], object]) -> Delta:
    """What a client would notice, if `shown` is all that it sees of a value."""
    created, updated, destroyed = [], [], []
    for old, new in pairs.values():
        if old is None and isinstance(new, Collection):
            old = BUILT_IN.get(new.number)
        was, now = old and shown(old), new and shown(new)
        if now and not was:
            created.append(new.number)
        elif was and not now:
            destroyed.append(old.number)
        elif was and was != now:
            updated.append(new.number)
    return Delta(tuple(created), tuple(updated), tuple(destroyed))
