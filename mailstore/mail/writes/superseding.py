"""Telling the mail that an app destroys on its way to something else from mail that is lost.

An app without MOVE copies a message and expunges the original, and any app saves a draft by adding
a version and expunging the one before. Such mail is kept like any other, since this can only guess.
But it comes back only if it is asked for by its id.
"""

from collections.abc import Mapping, Sequence

from msgspec import Struct, msgpack

from mailstore.engines.port import Key, Put
from mailstore.mail.commit.plan import Plan
from mailstore.mail.model.destroyed import is_earlier_version
from mailstore.mail.model.idempotency_keys import short_hash
from mailstore.mail.model.uids import PLACES
from mailstore.mail.model.values import DRAFTS, SENT, MessageRecord
from mailstore.schema.tables.mail import RECEIPTS, SHARED_BODIES

_NOTE_SECONDS = 30 * 86400  # some apps flag the original at once, and expunge it weeks later
# How soon after its copy was made an original must be destroyed, or flagged as deleted.
_SECONDS, _COMMITS = 3600, 16
_NEWEST = 32  # messages, among which a draft's next version is looked for
_MOST_DRAFTS = 100  # expunged at once, beyond which they are not compared with each other


class _Note(Struct, frozen=True, array_like=True):
    copy: int
    at: int


def note_copies(plan: Plan, copies: Mapping[int, int]) -> None:
    """The number of each copy, by that of its original. A bulk operation."""
    rows = [
        (*_key(original), b"", plan.seq, msgpack.encode(_Note(copy, plan.now)))
        for original, copy in copies.items()
    ]
    if rows:
        plan.write(Put(RECEIPTS, rows, ttl=_NOTE_SECONDS))


async def superseded(plan: Plan, doomed: Sequence[MessageRecord]) -> set[int]:
    return await _moved(plan, doomed) | await _earlier_versions(plan, doomed)


async def _moved(plan: Plan, doomed: Sequence[MessageRecord]) -> set[int]:
    """The copy must outlast its original, so that whatever would bring back one finds the other."""
    shared = await plan.rows(SHARED_BODIES, [record.fixed.body.key for record in doomed])
    originals = {_key(r.number): r for r in doomed if r.fixed.body.key in shared}
    copies = {}
    for key, (*_, seq, data) in (await plan.rows(RECEIPTS, originals)).items():
        note, state = msgpack.decode(data, type=_Note), originals[key].state
        was_flagged_soon = state.deleted and state.modseq // PLACES - seq <= _COMMITS
        if was_flagged_soon or plan.now - note.at <= _SECONDS:
            copies[note.copy] = originals[key].number
    lasting = await plan.records(copies.keys() - {record.number for record in doomed})
    return {copies[number] for number in lasting}


async def _earlier_versions(plan: Plan, doomed: Sequence[MessageRecord]) -> set[int]:
    drafts = [r for r in doomed if r.state.folder == DRAFTS and r.state.deleted]
    if not drafts:
        return set()
    end = plan.head.next_message
    newest = (await plan.records(range(max(end - _NEWEST, 1), end))).values()
    later = [r for r in newest if r.state.folder in (DRAFTS, SENT)] + drafts[-_MOST_DRAFTS:]
    return {old.number for old in drafts if any(is_earlier_version(old, new) for new in later)}


def _key(original: int) -> Key:
    return (short_hash(f"copied:{original}".encode()),)
