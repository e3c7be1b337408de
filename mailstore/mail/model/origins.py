"""What an account remembers of its imports, so that a later one can tell what is new.

An origin outlives its message. Message numbers are never used again, so an origin whose number
has no record says that its owner destroyed that mail, and no other write need know of origins.
All are stored as MessagePack arrays, like those of `values`.
"""

from msgspec import Struct

from mailstore.mail.model.folders import Path
from mailstore.mail.model.values import Kind

NO_SOURCE = bytes(16)  # a source is known by a hash of its name


class Given(Struct, frozen=True, array_like=True, gc=False):
    """The folder and marks that a source has given a message, by the source's names."""

    folder: Path = ()
    flags: frozenset[str] = frozenset()  # the names of fields of `MessageState`
    tags: frozenset[Path] = frozenset()
    keywords: frozenset[str] = frozenset()


class Origin(Struct, frozen=True, array_like=True, gc=False):
    """Where a source last showed a message."""

    number: int
    digest: bytes
    folder: Path  # none if the source has only labels
    uid_validity: int  # 0 if the source has no UIDs
    uid: int
    given: Given | None  # not known of mail that format 1 imported


class Link(Struct, frozen=True, array_like=True, gc=False):
    """The collection that a source's folder, tag or keyword became, whatever it is called now."""

    kind: Kind
    path: Path
    number: int
    named_after: Path  # differs from `path` until a mirror has followed the source's rename


class GivenScripts(Struct, frozen=True, array_like=True, gc=False):
    """A source's Sieve scripts as it last showed them, and the one that an import made active."""

    digests: dict[str, bytes] = {}  # by name
    active: str | None = None


class KeptUids(Struct, frozen=True, array_like=True, gc=False):
    """A folder has, or once had, a UIDVALIDITY of a source's. `writes.kept_uids` explains."""

    folder: int
    uid_validity: int
    source_next: int  # the source's UIDNEXT, when it was last seen
    reserved: bytes  # a roaring bitmap, as is the next
    disputed: bytes
