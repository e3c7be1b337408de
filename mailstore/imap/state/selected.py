"""The selected folder, as its client knows it.

A message's sequence number is the rank of its UID in one bitmap, which changes only as the client
is told (see `updates`). No flags are kept, so a folder of any size costs a few kilobytes.
"""

from dataclasses import dataclass, field

from pyroaring import BitMap

from mailstore.imap.syntax.sequences import SAVED, SequenceSet
from mailstore.imap.syntax.status import Bad, No
from mailstore.mail.model.uids import UidIndex
from mailstore.service.access import Access


@dataclass(slots=True, kw_only=True, eq=False)
class Selected:
    access: Access  # to the account that it is in
    number: int  # of its collection
    uid_validity: int
    read_only: bool
    uids: BitMap
    last_uid: int  # the highest that the client has heard of, though it may be gone
    keywords: dict[int, str]  # by collection; empty for a tag that is being deleted
    modseq: int  # the folder's changes have been read up to here,
    seq: int  # and the account's up to this commit
    told_modseq: int  # the client has been told of all up to here, even expunges
    recent: BitMap = field(default_factory=BitMap)
    expunged: BitMap = field(default_factory=BitMap)  # gone, though still among `uids`
    saved: BitMap = field(default_factory=BitMap)  # the UIDs that `$` stands for
    known: dict[int, int] = field(default_factory=dict)  # by UID, a later modseq that was told

    def resolve(self, wanted: SequenceSet, *, by_uid: bool, strict: bool = True) -> BitMap:
        """The UIDs of those messages. Unless `strict`, a sequence number may be past the end."""
        if wanted is SAVED:
            return self.saved & self.uids
        if by_uid:
            return wanted.up_to(self.uids.max() if self.uids else 0) & self.uids
        count, found = len(self.uids), BitMap()
        spans = list(wanted.spans(count))
        if strict and (not spans or spans[-1][1] > count):
            raise Bad(f"The folder has {count} messages.")
        for low, high in spans:
            if low <= count:
                found.add_range(self.uids[low - 1], self.uids[min(high, count) - 1] + 1)
        return found & self.uids

    def sequence_number(self, uid: int) -> int:
        return self.uids.rank(uid)

    def note_told(self, entries: UidIndex) -> None:
        """The client knows these flags, so `updates` need not send them again."""
        later = entries.where(entries.modseqs > self.modseq)
        self.known.update(zip(later.uids.tolist(), later.modseqs.tolist(), strict=True))

    def require_writable(self) -> None:
        if self.read_only:
            raise No("The folder is open only for reading.", "READ-ONLY")
