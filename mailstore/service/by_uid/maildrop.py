"""The inbox as POP sees it: the messages that it held at one moment (RFC 1939 section 4)."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from mailstore.accounts.model import Scope
from mailstore.mail.model.uids import UidIndex, uid_validity_of
from mailstore.mail.model.values import INBOX
from mailstore.mail.reads import folders
from mailstore.mail.reads.reading import read
from mailstore.mail.storage.origins import load_uidls
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.mail.storage.worker import AccountStore
from mailstore.service.access import Access
from mailstore.service.operations import reading

RECORDS_AT_ONCE = 1000


class Listing(NamedTuple):
    uid_validity: int
    entries: UidIndex  # without the mail that is flagged as deleted
    size: int  # of all of it, with CRLF
    uidls: Mapping[int, str]  # by message number: those that imported mail has kept


@reading(Scope.READ)
async def list_inbox(access: Access, store: AccountStore) -> Listing:
    """It reads the records only of the messages that it leaves out."""
    listing, _ = await read(store, _listing)
    return listing


async def _listing(snapshot: Snapshot) -> Listing:
    folder = await folders.find_folder(snapshot, INBOX)
    index = await folders.whole_index(snapshot, INBOX)
    is_deleted = np.array([flags.deleted for flags in index.palette], np.bool_)[index.flags]
    hidden, size = index.numbers[is_deleted].tolist(), folder.counts.crlf_size
    for start in range(0, len(hidden), RECORDS_AT_ONCE):
        forgetful = Snapshot(snapshot.store, snapshot.head)  # one keeps all that it has read
        records = await forgetful.records(hidden[start : start + RECORDS_AT_ONCE])
        size -= sum(record.fixed.crlf_size for record in records.values())
    listed, uid_validity = index.where(~is_deleted), uid_validity_of(folder, snapshot.head)
    # An id names one message (RFC 1939 section 7), so of two that came with the same, the older.
    owners = {uidl: number for number, uidl in sorted((await load_uidls(snapshot)).items())[::-1]}
    return Listing(uid_validity, listed, size, {number: uidl for uidl, number in owners.items()})
