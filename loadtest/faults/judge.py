"""Whether a history keeps the promises of docs/consistency.md. Everything here is pure."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from math import inf

from loadtest.faults.history import Counts, Deed, Exchange, History, Outcome, Row, Write

Times = dict[Write, float]

_MAY_TAKE_EFFECT = (Outcome.DONE, Outcome.PARKED, Outcome.UNKNOWN, Outcome.UNEXPECTED)
_COLLECTIONS: dict[str, Callable[[Row], bool]] = {
    "all": lambda row: True,
    "inbox": lambda row: Deed.ARCHIVED not in row.deeds,
    "archive": lambda row: Deed.ARCHIVED in row.deeds,
    "starred": lambda row: Deed.STARRED in row.deeds,
}


def violations(history: History) -> list[str]:
    """Each starts with the name of its rule."""
    exchanges = [*history.exchanges, history.last]
    found = {
        "lost": map(str, lost(history.exchanges, history.last)),
        "doubled": _doubled(exchanges),
        "appeared": _appeared(exchanges),
        "stale": _stale(exchanges),
        "went back": _went_back(exchanges),
        "unexpected": _unexpected(exchanges),
        "miscounted": _miscounted(history),
        "garbled": history.garbled,
        "check": history.differences,
        "idle": _idle(history.exchanges),
    }
    return [f"{rule}: {text}" for rule, texts in found.items() for text in dict.fromkeys(texts)]


def lost(exchanges: Sequence[Exchange], last: Exchange) -> list[Write]:
    """The acknowledged writes, deferred ones included, that the read `last` lacks."""
    acknowledged = _earliest(_writes(exchanges, Outcome.DONE, Outcome.PARKED))
    return _lacking(last, acknowledged, _possible(exchanges))


def _doubled(exchanges: Sequence[Exchange]) -> Iterator[str]:
    ids, subjects, commits = defaultdict(set), defaultdict(set), defaultdict(set)
    for each in exchanges:
        for row, times in Counter(each.answer.rows).items():
            ids[row.subject].add(row.id)
            subjects[row.id].add(row.subject)
            if times > 1:
                yield f"{row.id} is listed {times} times"
        if each.write and each.answer.seq is not None:
            commits[each.write].add(each.answer.seq)
    yield from (f"'{name}' has the ids {sorted(its)}" for name, its in ids.items() if len(its) > 1)
    yield from (f"{id} names {sorted(its)}" for id, its in subjects.items() if len(its) > 1)
    yield from (f"{w} made the commits {sorted(its)}" for w, its in commits.items() if len(its) > 1)


def _appeared(exchanges: Sequence[Exchange]) -> Iterator[str]:
    """At any level, nothing shows that was refused or never asked for."""
    possible = _possible(exchanges)
    for each in exchanges:
        for write in _shown(each):
            if possible.get(write, inf) > each.ended:
                yield f"{write}, which had only been refused, if it was sent at all"


def _stale(exchanges: Sequence[Exchange]) -> Iterator[str]:
    """At a quorum, a request sees what was acknowledged before it, and what others had seen."""
    reads = [each for each in exchanges if each.write is None and _is_at_a_quorum(each)]
    commits = [(write, each.ended) for write, each in _attempts(exchanges, Outcome.DONE)]
    known = _earliest(commits + [(write, read.ended) for read in reads for write in _shown(read)])
    possible = _possible(exchanges)
    for read in reads:
        due = [write for write, since in known.items() if since < read.began]
        for write in _lacking(read, due, possible):
            yield f"{write} is not in {_name(read)}"
    # Clients change only messages that they know of.
    for write, each in _attempts(exchanges, Outcome.NOT_FOUND):
        if possible.get(Write(write.subject, Deed.DESTROYED), inf) > each.ended:
            yield f"{_name(each)} did not find its message"


def _went_back(exchanges: Sequence[Exchange]) -> Iterator[str]:
    """A repeat is answered with the state of its first time, so it counts from the first try."""
    first_tries = _earliest(_writes(exchanges, *Outcome))
    stated = [
        (each, each.answer.seq)
        for each in exchanges
        if each.answer.seq is not None and _is_at_a_quorum(each)
    ]
    for each, seq in stated:
        began = first_tries[each.write] if each.write else each.began
        before = max((theirs for other, theirs in stated if other.ended < began), default=0)
        if seq < before or (each.write and seq == before):
            yield f"{_name(each)} gave state {seq} after state {before}"


def _unexpected(exchanges: Sequence[Exchange]) -> Iterator[str]:
    for each in exchanges:
        if each.answer.outcome is Outcome.UNEXPECTED:
            yield f"{_name(each)} was answered {each.answer.text}"


def _miscounted(history: History) -> Iterator[str]:
    for name, holds in _COLLECTIONS.items():
        rows = list(filter(holds, history.last.answer.rows))
        due = Counts(len(rows), sum(Deed.SEEN not in row.deeds for row in rows))
        if history.counts[name] != due:
            yield f"{name} says {history.counts[name]}, and its messages make {due}"


def _idle(exchanges: Sequence[Exchange]) -> Iterator[str]:
    """A service that refused everything would keep every other promise."""
    served = {each.write is None for each in exchanges if _is_at_a_quorum(each)}
    if len(served) < 2:
        yield "no write was committed, or no read was answered at a quorum"


def _lacking(read: Exchange, due: Iterable[Write], possible: Times) -> list[Write]:
    shown = set(_shown(read))

    def is_reflected(write: Write) -> bool:
        if Write(write.subject, Deed.ADDED) in shown:
            return write in shown
        return possible.get(Write(write.subject, Deed.DESTROYED), inf) < read.ended

    return [write for write in due if not is_reflected(write)]


def _is_at_a_quorum(each: Exchange) -> bool:
    """A write that is done was committed by a quorum, whatever its level."""
    is_promised = each.write is not None or each.level != "one" or each.min_state is not None
    return is_promised and each.answer.outcome is Outcome.DONE


def _shown(each: Exchange) -> list[Write]:
    return [Write(row.subject, deed) for row in each.answer.rows for deed in row.deeds]


def _possible(exchanges: Sequence[Exchange]) -> Times:
    """From when each write may have taken effect."""
    return _earliest(_writes(exchanges, *_MAY_TAKE_EFFECT))


def _attempts(exchanges: Sequence[Exchange], *outcomes: Outcome) -> list[tuple[Write, Exchange]]:
    return [(e.write, e) for e in exchanges if e.write and e.answer.outcome in outcomes]


def _writes(exchanges: Sequence[Exchange], *outcomes: Outcome) -> list[tuple[Write, float]]:
    return [(write, each.began) for write, each in _attempts(exchanges, *outcomes)]


def _earliest(moments: Iterable[tuple[Write, float]]) -> Times:
    times: Times = {}
    for write, moment in moments:
        times[write] = min(moment, times.get(write, inf))
    return times


def _name(each: Exchange) -> str:
    return f"{each.write or 'the read'} at {each.level} on server {each.server} at {each.began:.3f}"
