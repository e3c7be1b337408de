"""What a script may ask about, other than the message."""

from collections.abc import Collection, Container, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime


@dataclass(frozen=True, slots=True)
class Envelope:
    sender: str  # empty for a bounce
    recipient: str  # as the sender gave it, with any +detail


@dataclass(frozen=True, slots=True)
class Account:
    """A run does no I/O and changes nothing, so it may be repeated when more is known.

    `Script.extensions` tells which of these a script can ask for.
    """

    # Each folder's full name, with its special uses (\Junk). For "mailbox" and "special-use".
    folders: Mapping[str, Collection[str]] = field(default_factory=dict)
    # The keys of the sightings that have not expired. For "duplicate".
    seen: Container[str] = frozenset()
    # For "date". Its zone is the local one.
    now: datetime = field(default_factory=lambda: datetime.now(UTC))
