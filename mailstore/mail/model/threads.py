"""Which messages belong together (RFC 8621 section 3).

A *link* is a hash of a base subject and one id from Message-ID, In-Reply-To or References.
Messages that share a link share a thread, and a message that links two threads merges them, so
the order of arrival does not matter until a thread is full.
"""

from collections.abc import Iterable, Sequence
from hashlib import blake2b

from mailstore.mail.model.summaries import summary_of
from mailstore.mail.model.values import Member, MessageRecord, Thread
from mailstore.mime.message import Mail

MAX_MEMBERS = 200
# A merge rewrites every link of the threads, and their entries in every collection. These bounds
# keep that within one commit.
MAX_LINKS = 4096
MAX_TAGS = 500
FIRST_REFERENCES, LAST_REFERENCES = 8, 24


def links_of(mail: Mail, base_subject: str) -> tuple[int, ...]:
    references = (*mail.references, *mail.in_reply_to)
    ids = dict.fromkeys(
        (mail.message_id, *references[:FIRST_REFERENCES], *references[-LAST_REFERENCES:])
    )
    subject = " ".join(base_subject.casefold().split()).encode() + b"\x00"
    return tuple(
        int.from_bytes(blake2b(subject + id.encode(), digest_size=8).digest(), signed=True)
        for id in ids
        if id
    )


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
    )


def shown_members(thread: Thread) -> list[Member]:
    """To those who go by ids, a thread without any is gone."""
    return [member for member in thread.members if not member.deleted]


def joinable(linked: Iterable[Thread], max_members: int) -> list[Thread]:
    """The linked threads that one more message can unite, oldest first."""
    chosen: list[Thread] = []
    members, links = 1, 0
    for thread in sorted(linked, key=lambda thread: thread.number):
        if members + len(thread.members) > max_members or links + len(thread.links) > MAX_LINKS:
            continue
        if chosen and _tag_count([*chosen, thread]) > MAX_TAGS:
            continue
        chosen.append(thread)
        members += len(thread.members)
        links += len(thread.links)
    return chosen


def united(threads: Sequence[Thread], record: MessageRecord, links: Iterable[int]) -> Thread:
    """The thread of `record`, with all that `threads` had. Its subject is its oldest message's."""
    member = member_of(record)
    if not threads:
        return Thread(record.number, summary_of(record.summary).subject, (member,), tuple(links))
    oldest = min(threads, key=lambda thread: thread.members[0])
    return Thread(
        threads[0].number,
        summary_of(record.summary).subject if member < oldest.members[0] else oldest.subject,
        tuple(sorted([*(m for thread in threads for m in thread.members), member])),
        tuple(dict.fromkeys([*(link for thread in threads for link in thread.links), *links])),
        (*(n for t in threads for n in t.absorbed), *(t.number for t in threads[1:])),
    )


def _tag_count(threads: Iterable[Thread]) -> int:
    return len({tag for thread in threads for member in thread.members for tag in member.tags})
