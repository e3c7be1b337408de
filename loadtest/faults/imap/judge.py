"""Whether a history keeps IMAP's promises (RFC 9051 section 2.3.1.1, RFC 7162). It is all pure.

One thing counts as before another only if it ended before the other began.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from math import inf
from typing import NamedTuple

from loadtest.faults.history import Outcome
from loadtest.faults.imap.history import (
    FLAGS,
    INBOX,
    MOVED,
    TARGETS,
    Change,
    Deed,
    ImapHistory,
    Look,
)

_ENTERS_BY = {folder: deed for deed, folder in TARGETS.items()}
_REMOVALS = (Deed.MOVE, Deed.EXPUNGE)


class Fact(NamedTuple):
    """That a message is in a folder, and if there is a `flag`, that it has it there."""

    folder: str
    subject: str
    flag: str = ""

    def __str__(self) -> str:
        return f"'{self.subject}' in {self.folder}" + (f" with {self.flag}" if self.flag else "")


def violations(history: ImapHistory) -> list[str]:
    """Each starts with the name of its rule."""
    changes = history.changes
    looks = [look for look in (*history.looks, *history.last) if look.outcome is Outcome.DONE]
    found = {
        "validity": _validity(changes, looks),
        "renumbered": _renumbered(changes, looks),
        "uid went back": _uid_went_back(changes, looks),
        "returned": _returned(looks),
        "modseq": _modseqs(looks),
        "lost": _lost(changes, looks),
        "undone": _undone(changes, looks),
        "half moved": _half_moved(changes, history.last),
        "appeared": _appeared(changes, looks),
        "unexpected": _unexpected([*changes, *history.looks]),
        "check": history.differences,
        "idle": _idle(changes),
    }
    return [f"IMAP {rule}: {text}" for rule, its in found.items() for text in dict.fromkeys(its)]


def _validity(changes: Sequence[Change], looks: Sequence[Look]) -> Iterator[str]:
    told = {(look.folder, look.uid_validity) for look in looks}
    told |= {(TARGETS[each.deed], each.uid_validity) for each in changes if each.uid}
    for folder, values in Counter(folder for folder, _ in told).items():
        if values > 1:
            yield f"{folder} had {values} values of UIDVALIDITY"


def _renumbered(changes: Sequence[Change], looks: Sequence[Look]) -> Iterator[str]:
    """A message keeps its UID, and no other message is ever given it."""
    told = {(look.folder, row.uid, row.subject) for look in looks for row in look.rows}
    told |= {(TARGETS[each.deed], each.uid, each.subject) for each in changes if each.uid}
    uids, subjects = defaultdict(list), defaultdict(list)
    for folder, uid, subject in sorted(told):
        uids[Fact(folder, subject)].append(uid)
        subjects[f"UID {uid} of {folder}"].append(subject)
    yield from (f"{fact} had the UIDs {its}" for fact, its in uids.items() if len(its) > 1)
    yield from (f"{uid} named {its}" for uid, its in subjects.items() if len(its) > 1)


def _uid_went_back(changes: Sequence[Change], looks: Sequence[Look]) -> Iterator[str]:
    """Each UID that is given, and each UIDNEXT, is past all that were given or passed before."""
    # The next UID as each found it, and as it left it.
    steps: list[tuple[str, Change | Look, int, int]]
    steps = [(look.folder, look, look.uid_next, look.uid_next) for look in looks]
    steps += [(TARGETS[each.deed], each, each.uid, each.uid + 1) for each in changes if each.uid]
    for folder, each, found, _ in steps:
        earlier = (left for at, it, _, left in steps if at == folder and it.ended < each.began)
        if found < (due := max(earlier, default=0)):
            yield f"{_name(each)} gave {found} when the next UID had been {due}"


def _returned(looks: Sequence[Look]) -> Iterator[str]:
    """A UID that is below UIDNEXT and is not there will never be."""
    gone: dict[tuple[str, int], float] = {}
    for look in sorted(looks, key=lambda look: look.ended):
        held = {row.uid for row in look.rows}
        for uid in held:
            if gone.get((look.folder, uid), inf) < look.began:
                yield f"UID {uid} of {look.folder}"
        for uid in set(range(1, look.uid_next)) - held:
            gone.setdefault((look.folder, uid), look.ended)


def _modseqs(looks: Sequence[Look]) -> Iterator[str]:
    """None falls, and an app that asks what changed since its last look is told all of it."""
    for look in looks:
        earlier = [it for it in looks if it.folder == look.folder and it.ended < look.began]
        if not earlier:
            continue
        if look.highest_modseq < (highest := max(it.highest_modseq for it in earlier)):
            yield f"{_name(look)} gave HIGHESTMODSEQ {look.highest_modseq} after {highest}"
        previous = max(earlier, key=lambda it: it.began)
        before = {row.uid: row for row in previous.rows}
        for row in look.rows:
            was = before.get(row.uid)
            least = was.modseq if was else 0
            if was is None or was.flags != row.flags:
                least = max(least, previous.highest_modseq) + 1
            if row.modseq < least:
                yield f"UID {row.uid} of {look.folder} had {row.modseq}, and {least} was due"


def _lost(changes: Sequence[Change], looks: Sequence[Look]) -> Iterator[str]:
    """A look shows what was acknowledged before it, and what other looks had shown."""
    known: dict[Fact, float] = {}
    shown = [(fact, look.ended) for look in looks for fact in _facts_of(look)]
    for fact, since in (*_acknowledged(changes), *shown):
        known[fact] = min(since, known.get(fact, inf))
    possible = _possible(changes)
    for look in looks:
        facts = _facts_of(look)
        for fact, since in known.items():
            if fact.folder == look.folder and since < look.began and fact not in facts:
                removed = min(possible.get((fact.subject, deed), inf) for deed in _REMOVALS)
                is_there = Fact(fact.folder, fact.subject) in facts
                if is_there or fact.folder != INBOX or removed > look.ended:
                    yield str(fact)


def _undone(changes: Sequence[Change], looks: Sequence[Look]) -> Iterator[str]:
    removals = [each for each in changes if each.deed in _REMOVALS and each.outcome is Outcome.DONE]
    for look in looks:
        subjects = {row.subject for row in look.rows if look.folder == INBOX}
        for each in removals:
            if each.ended < look.began and each.subject in subjects:
                yield _name(each)


def _half_moved(changes: Sequence[Change], last: Sequence[Look]) -> Iterator[str]:
    """Even if its answer was lost, a MOVE leaves its message in one of the two folders."""
    held = Counter(row.subject for it in last if it.folder in (INBOX, MOVED) for row in it.rows)
    possible = _possible(changes)
    for each in changes:
        fewest = 0 if (each.subject, Deed.EXPUNGE) in possible else 1
        if each.deed is Deed.MOVE and not fewest <= held[each.subject] <= 1:
            yield f"{_name(each)} left {held[each.subject]} messages"


def _appeared(changes: Sequence[Change], looks: Sequence[Look]) -> Iterator[str]:
    possible = _possible(changes)
    for look in looks:
        for fact in _facts_of(look):
            if possible.get((fact.subject, fact.flag or _ENTERS_BY[fact.folder]), inf) > look.ended:
                yield f"{fact}, which had only been refused, if it was sent at all"


def _unexpected(commands: Sequence[Change | Look]) -> Iterator[str]:
    for each in commands:
        if each.outcome is Outcome.UNEXPECTED:
            yield f"{_name(each)} was answered {each.text}"


def _idle(changes: Sequence[Change]) -> Iterator[str]:
    """A server that refused everything would keep every other promise."""
    if not any(each.outcome is Outcome.DONE for each in changes):
        yield "no change was acknowledged"


def _acknowledged(changes: Sequence[Change]) -> Iterator[tuple[Fact, float]]:
    """A message that is copied or moved takes along the flags that it had been given."""
    stored = defaultdict(list)
    for each in changes:
        if each.deed in FLAGS and each.outcome is Outcome.DONE:
            stored[each.subject].append(each)
            yield Fact(INBOX, each.subject, each.deed), each.ended
    for each in changes:
        if each.uid:
            flags = [store.deed for store in stored[each.subject] if store.ended < each.began]
            for flag in ("", *flags):
                yield Fact(TARGETS[each.deed], each.subject, flag), each.ended


def _possible(changes: Sequence[Change]) -> dict[tuple[str, str], float]:
    """By subject and deed, from when each may have taken effect."""
    return {(it.subject, it.deed): it.began for it in changes if it.outcome is not Outcome.REFUSED}


def _facts_of(look: Look) -> set[Fact]:
    return {Fact(look.folder, row.subject, flag) for row in look.rows for flag in ("", *row.flags)}


def _name(each: Change | Look) -> str:
    what = (
        f"look at {each.folder}" if isinstance(each, Look) else f"{each.deed} of '{each.subject}'"
    )
    return f"the {what} at {each.began:.3f}"
