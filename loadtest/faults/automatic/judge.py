"""Whether each thing that was asked for happened, and once. Everything here is pure.

A worker that fails just as the relay accepts a message must hand it over again (RFC 1047). So the
relay may get one message twice. The queue may not, and that tells a second action from a repeat.
"""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from loadtest.faults.automatic.history import SORTED, AutomaticHistory, Filter, Kept, Post


class _Due(NamedTuple):
    """A message that should go out."""

    name: str
    recipient: str
    message_id: str | None = None  # None if the server chooses it

    def among(self, posts: list[Post]) -> list[Post]:
        theirs = (post for post in posts if post.recipient == self.recipient)
        return [post for post in theirs if self.message_id in (None, post.message_id)]


def violations(history: AutomaticHistory) -> list[str]:
    """Each starts with the name of its rule."""
    asked = history.asked
    is_idle = not (asked.letters and asked.snoozes and asked.scheduled)
    found = {
        "lost": lost(history),
        "doubled": _doubled(history),
        "appeared": _appeared(history),
        "unexpected": asked.unexpected,
        "check": history.differences,
        "idle": ["some kind of request was never answered"] * is_idle,
    }
    return [f"automatic {rule}: {text}" for rule, texts in found.items() for text in texts]


def lost(history: AutomaticHistory) -> list[str]:
    missing = [
        f"{due} is {_named(history, due.subject) or 'nowhere'}"
        for due in _due_to_be_kept(history)
        if due not in history.kept and not _woke_again(history, due)
    ]
    unsent = [due for due in _due_to_go_out(history) if not due.among(history.relayed)]
    return [*missing, *(f"{due.name} never reached the relay" for due in unsent)]


def repeats(history: AutomaticHistory) -> int:
    """How often the relay was handed a message that it had already."""
    return len(history.relayed) - len(set(history.relayed))


def _doubled(history: AutomaticHistory) -> Iterator[str]:
    for subject, times in Counter(kept.subject for kept in history.kept).items():
        if times > 1:
            yield f"'{subject}' is in the mailbox {times} times"
    for kept in _due_to_be_kept(history):
        if _woke_again(history, kept):
            yield f"'{kept.subject}' woke again"
    for due in _due_to_go_out(history):
        times = max(len(due.among(history.queued)), len(set(due.among(history.relayed))))
        if times > 1:
            yield f"{due.name} was sent {times} times"


def _appeared(history: AutomaticHistory) -> Iterator[str]:
    subjects = {due.subject for due in _due_to_be_kept(history)}
    yield from (
        f"{kept} was not asked for" for kept in history.kept if kept.subject not in subjects
    )
    posts = list(dict.fromkeys([*history.queued, *history.relayed]))
    wanted = {post for due in _due_to_go_out(history) for post in due.among(posts)}
    yield from (f"{post} was cancelled, or not asked for" for post in posts if post not in wanted)


def _due_to_be_kept(history: AutomaticHistory) -> Iterator[Kept]:
    for letter in history.asked.letters:
        if letter.filter is Filter.RULE:
            yield Kept(letter.subject, "archive", starred=True)
        else:
            yield Kept(letter.subject, SORTED, seen=True)
    for snooze in history.asked.snoozes:
        yield Kept(snooze.subject, "inbox", seen=snooze.read_again)
    for send in history.asked.scheduled:
        yield Kept(send.subject, "drafts" if send.cancelled else "sent", seen=True)


def _due_to_go_out(history: AutomaticHistory) -> Iterator[_Due]:
    letters = history.asked.letters
    for letter in letters:
        yield _Due(f"the forward of '{letter.subject}'", letter.filter.target, letter.message_id)
    for sender in dict.fromkeys(letter.sender for letter in letters):
        yield _Due(f"the vacation reply to {sender}", sender)
    for send in history.asked.scheduled:
        if not send.cancelled:
            yield _Due(f"'{send.subject}'", send.recipient)


def _woke_again(history: AutomaticHistory, due: Kept) -> bool:
    is_read_again = due == Kept(due.subject, "inbox", seen=True)
    return is_read_again and Kept(due.subject, "inbox") in history.kept


def _named(history: AutomaticHistory, subject: str) -> list[Kept]:
    return [kept for kept in history.kept if kept.subject == subject]
