"""Which messages belong together (RFC 8621 section 3).

Messages that share one of their `links` share a thread, and a message that links two threads merges
them, so the order of arrival does not matter until a thread is full.
"""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from mailstore.mail.model.summaries import summary_of
from mailstore.mail.model.values import Member, MessageRecord, Thread

MAX_MEMBERS = 200
# A merge rewrites every link of the threads, and their entries in every collection. These bounds
# keep that within one commit.
MAX_LINKS = 4096
MAX_TAGS = 500


def member_of(record: MessageRecord) -> Member:
    state, summary = record.state, summary_of(record.summary)
    return Member(
        record.fixed.received_at,
        record.number,
        state.folder,
        state.tags,
        state.seen,
        state.starred,
        summary.has_attachments,
        (summary.sender.name, summary.sender.email) if summary.sender else None,
        state.deleted,
        state.woke_at,
    )


def shown_members(thread: Thread) -> list[Member]:
    """To those who go by ids, a thread without any is gone."""
    return [member for member in thread.members if not member.deleted]


def joinable(linked: Iterable[Thread], max_members: int, own: Thread | None = None) -> list[Thread]:
    """The linked threads that a new message can unite, or one with its `own`, oldest first."""
    chosen = [own] if own else []
    members, links = (len(own.members), len(own.links)) if own else (1, 0)
    for thread in sorted(linked, key=lambda thread: thread.number):
        if members + len(thread.members) > max_members or links + len(thread.links) > MAX_LINKS:
            continue
        if chosen and _tag_count([*chosen, thread]) > MAX_TAGS:
            continue
        chosen.append(thread)
        members += len(thread.members)
        links += len(thread.links)
    return sorted(chosen, key=lambda thread: thread.number)


def united(threads: Sequence[Thread], record: MessageRecord, links: Iterable[int]) -> Thread:
    """The thread of `record`, with all that `threads` had."""
    member, subject = member_of(record), summary_of(record.summary).subject
    if not threads:
        return Thread(record.number, subject, (member,), tuple(links))
    thread = merged(threads, links)
    subject = subject if member < thread.members[0] else thread.subject
    return replace(thread, subject=subject, members=tuple(sorted([*thread.members, member])))


def merged(threads: Sequence[Thread], links: Iterable[int]) -> Thread:
    """The first, with all that the others had. Its subject is its oldest message's."""
    return Thread(
        threads[0].number,
        min(threads, key=lambda thread: thread.members[0]).subject,
        tuple(sorted([member for thread in threads for member in thread.members])),
        tuple(dict.fromkeys([*(link for thread in threads for link in thread.links), *links])),
        (*(n for t in threads for n in t.absorbed), *(t.number for t in threads[1:])),
    )


def with_renewed(thread: Thread, record: MessageRecord) -> Thread:
    """The thread as it is once one of its messages has another summary."""
    members = [member_of(record) if m.number == record.number else m for m in thread.members]
    is_oldest = members[0].number == record.number
    subject = summary_of(record.summary).subject if is_oldest else thread.subject
    return replace(thread, subject=subject, members=tuple(members))


def _tag_count(threads: Iterable[Thread]) -> int:
    return len({tag for thread in threads for member in thread.members for tag in member.tags})
