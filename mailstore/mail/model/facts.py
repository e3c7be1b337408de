"""What records and threads imply: entries in views and UID indexes, bits in sets, and counts.

A commit writes the difference between the facts of what it replaces and the facts of what it
puts there, so no operation touches an index or a count. The checker compares the store with the
facts of everything.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from mailstore.mail.model.orders import Order, conversation_key, message_keys, view_of
from mailstore.mail.model.uids import UidEntry, flags_of, uid_set, uid_sets_of
from mailstore.mail.model.values import (
    ALL,
    DELETED,
    HIDDEN,
    MERGED,
    STARRED,
    TIMED,
    UNREAD,
    Member,
    MessageRecord,
    MessageState,
    Thread,
)


@dataclass(frozen=True)
class Facts:
    entries: dict[int, set[bytes]] = field(default_factory=lambda: defaultdict(set))  # by view
    bits: dict[int, set[int]] = field(default_factory=lambda: defaultdict(set))  # by set
    uids: dict[tuple[int, int], UidEntry] = field(default_factory=dict)  # by folder and UID
    # By collection and field of `Counts`.
    counts: dict[tuple[int, str], int] = field(default_factory=lambda: defaultdict(int))


def collections_of(message: MessageState | Member) -> tuple[int, ...]:
    """The collections that list a message."""
    if message.deleted:
        return ()
    if message.folder in HIDDEN:
        return (message.folder,)
    if message.starred:
        return (message.folder, ALL, STARRED, *message.tags)
    return (message.folder, ALL, *message.tags)


def sets_of(state: MessageState) -> list[int]:
    """The sets of numbers that hold a message. All but `ALL` keep mail that is not listed too."""
    sets = [state.folder, *state.tags, *state.keywords]
    if state.deleted:
        sets.append(DELETED)
    elif state.folder not in HIDDEN:
        sets.append(ALL)
    if state.starred:
        sets.append(STARRED)
    if not state.seen:
        sets.append(UNREAD)
    if state.timer:
        sets.append(TIMED)
    return sets


def newest_members(thread: Thread) -> dict[int, Member]:
    """A thread's newest message in each collection that lists it."""
    members = sorted(thread.members, key=lambda member: member.listed_at)
    return {c: member for member in members for c in collections_of(member)}


def facts_of(records: Iterable[MessageRecord] = (), threads: Iterable[Thread] = ()) -> Facts:
    facts = Facts()
    listed: dict[int, list[tuple[bytes, ...]]] = defaultdict(list)
    for record in records:
        state, keys = record.state, message_keys(record)
        for set_number in sets_of(state):
            facts.bits[set_number].add(record.number)
        if state.uid:  # it has none until an upgrade reaches it
            _add_uid_facts(facts, record)
        for collection in collections_of(state):
            listed[collection].append(keys)
            facts.counts[collection, "size"] += record.fixed.size
            facts.counts[collection, "unread"] += not state.seen
    for collection, rows in listed.items():
        facts.counts[collection, "total"] = len(rows)
        for order, column in zip(Order, zip(*rows, strict=True), strict=False):
            facts.entries[view_of(collection, order)] = set(column)

    for thread in threads:
        if thread.merged_into:
            facts.bits[MERGED].add(thread.number)
        for collection, newest in newest_members(thread).items():
            view = view_of(collection, Order.CONVERSATION)
            facts.entries[view].add(
                conversation_key(newest.listed_at, newest.number, thread.number)
            )
            facts.counts[collection, "threads"] += 1
        for collection in {c for m in thread.members if not m.seen for c in collections_of(m)}:
            facts.counts[collection, "unread_threads"] += 1
    return facts


def _add_uid_facts(facts: Facts, record: MessageRecord) -> None:
    state, flags = record.state, flags_of(record.state)
    facts.uids[state.folder, state.uid] = UidEntry(state.uid, record.number, state.modseq, flags)
    for which in uid_sets_of(flags):
        facts.bits[uid_set(state.folder, which)].add(state.uid)
    facts.counts[state.folder, "crlf_size"] += record.fixed.crlf_size
    if state.deleted:
        facts.counts[state.folder, "flagged_deleted"] += 1
        facts.counts[state.folder, "flagged_deleted_unread"] += not state.seen
