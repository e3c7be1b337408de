"""A folder as IMAP sees it: its messages by UID, each with its flags and its modseq.

A folder's *UID index* is stored in chunks of consecutive UIDs. A chunk is small enough to rewrite
for one flag, and a folder of 100,000 messages is a few hundred of them. Few messages differ in
their flags, so each entry only points into a *palette* of the distinct ones.

A modseq (RFC 7162) is the number of a commit times `PLACES`, plus the operation's place in it.
"""

from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from msgspec import Struct, msgpack
from numpy.typing import NDArray
from pyroaring import AbstractBitMap, BitMap

from mailstore.mail.model.values import Collection, Head, MessageState

CHUNK = 256
PLACES = 64
MAX_UID = 2**32 - 1

_ROW = np.dtype([("uid", "<u4"), ("number", "<u4"), ("modseq", "<u8"), ("flags", "<u4")])


class Flags(Struct, frozen=True, array_like=True, gc=False):
    seen: bool = False
    starred: bool = False
    answered: bool = False
    deleted: bool = False
    draft: bool = False
    keywords: tuple[int, ...] = ()  # ascending: the collections of its tags and plain keywords


class UidEntry(NamedTuple):
    uid: int
    number: int
    modseq: int
    flags: Flags


class UidSet(IntEnum):
    """The sets of UIDs that `members` has for each folder."""

    ALL = 0
    UNSEEN = 1
    DELETED = 2


def uid_set(folder: int, which: UidSet) -> int:
    return -(4 * folder + which)


def parts_of_uid_set(set_number: int) -> tuple[int, UidSet] | None:
    """The folder and which of its sets that is. None for a set of message numbers."""
    folder, which = divmod(-set_number, 4)
    return (folder, UidSet(which)) if folder > 0 else None


def uid_sets_of(flags: Flags) -> Iterator[UidSet]:
    yield UidSet.ALL
    if not flags.seen:
        yield UidSet.UNSEEN
    if flags.deleted:
        yield UidSet.DELETED


def flags_of(state: MessageState) -> Flags:
    keywords = tuple(sorted(state.tags + state.keywords)) if state.keywords else state.tags
    return Flags(state.seen, state.starred, state.answered, state.deleted, state.draft, keywords)


def uid_validity_of(folder: Collection, head: Head) -> int:
    return folder.uid_validity or head.first_uid_validity


def last_modseq(head: Head) -> int:
    """No change up to `head` has a higher one, and every later change has."""
    return (head.seq + 1) * PLACES - 1


def bitmap_of(values: NDArray[np.uint32]) -> BitMap:
    return BitMap(array("I", values.tobytes()))


@dataclass(frozen=True, slots=True)
class UidIndex:
    """Some or all of a folder's entries, in order of UID, as columns."""

    rows: NDArray[np.void]
    palette: Sequence[Flags]

    @property
    def uids(self) -> NDArray[np.uint32]:
        return self.rows["uid"]

    @property
    def numbers(self) -> NDArray[np.uint32]:
        return self.rows["number"]

    @property
    def modseqs(self) -> NDArray[np.uint64]:
        return self.rows["modseq"]

    @property
    def flags(self) -> NDArray[np.uint32]:
        """Each entry's place in `palette`."""
        return self.rows["flags"]

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[UidEntry]:
        for uid, number, modseq, place in self.rows.tolist():
            yield UidEntry(uid, number, modseq, self.palette[place])

    @classmethod
    def of(cls, entries: Iterable[UidEntry]) -> "UidIndex":
        places: dict[Flags, int] = {}
        rows = [(*entry[:3], places.setdefault(entry.flags, len(places))) for entry in entries]
        return cls(np.array(sorted(rows), _ROW), list(places))

    @classmethod
    def join(cls, parts: Sequence["UidIndex"]) -> "UidIndex":
        """The parts are in order of UID."""
        if len(parts) == 1:
            return parts[0]
        places: dict[Flags, int] = {}
        renumbered = [places.setdefault(each, len(places)) for p in parts for each in p.palette]
        rows = np.frombuffer(bytearray().join([part.rows.data for part in parts]), _ROW)
        if len(rows):
            starts = np.cumsum([0, *(len(part.palette) for part in parts[:-1])])
            firsts = np.repeat(starts, [len(part) for part in parts])
            rows["flags"] = np.array(renumbered)[rows["flags"] + firsts]
        return cls(rows, list(places))

    @classmethod
    def decode(cls, chunk: bytes) -> "UidIndex":
        rows, palette = _chunk_of(chunk)
        return cls(np.frombuffer(rows, _ROW), palette)

    def encode(self) -> bytes:
        return msgpack.encode((self.rows.tobytes(), self.palette))

    def where(self, chosen: NDArray[np.bool_] | slice) -> "UidIndex":
        return UidIndex(np.ascontiguousarray(self.rows[chosen]), self.palette)

    def among(self, uids: AbstractBitMap) -> "UidIndex":
        wanted = np.frombuffer(uids.to_array(), np.uint32)
        if not len(wanted) or not len(self):
            return self.where(slice(0))
        places = np.searchsorted(self.uids, wanted).clip(max=len(self) - 1)
        return UidIndex(self.rows[places[self.uids[places] == wanted]], self.palette)

    def edited(self, edits: Mapping[int, UidEntry | None]) -> "UidIndex":
        """With these entries, by UID, in place of its own. Unused flags leave the palette."""
        places = {flags: place for place, flags in enumerate(self.palette)}
        new = [(*e[:3], places.setdefault(e.flags, len(places))) for e in edits.values() if e]
        kept = self.rows
        if len(kept) and min(edits) <= self.uids[-1]:
            kept = kept[~np.isin(self.uids, list(edits))]
        rows = np.frombuffer(kept.tobytes() + np.array(new, _ROW).tobytes(), _ROW)
        rows = rows[rows["uid"].argsort()]
        used = np.bincount(rows["flags"], minlength=len(places)) > 0
        if not used.all():
            rows["flags"] = (np.cumsum(used) - 1)[rows["flags"]]
        return UidIndex(rows, [flags for flags, keep in zip(places, used, strict=True) if keep])


EMPTY = UidIndex.of(())

_chunk_of = msgpack.Decoder(tuple[bytes, list[Flags]]).decode
