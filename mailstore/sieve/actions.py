"""What a script decides. Whoever ran it carries these out."""

from dataclasses import dataclass

from mailstore.sieve.errors import RunError


@dataclass(frozen=True, slots=True)
class Keep:
    """Store the message where it would go without a script."""

    flags: tuple[str, ...] = ()  # as IMAP writes them: \Seen, $Label1
    implicit: bool = False  # the script did not say where the message goes (RFC 5228 2.10.2)


@dataclass(frozen=True, slots=True)
class FileInto:
    folder: str
    flags: tuple[str, ...] = ()
    create: bool = False
    special_use: str | None = None  # such as \Junk. A folder that has it wins over `folder`.


@dataclass(frozen=True, slots=True)
class Redirect:
    address: str


@dataclass(frozen=True, slots=True)
class Discard:
    """It cancels the implicit keep, and no other action."""


@dataclass(frozen=True, slots=True)
class Reject:
    reason: str
    extended: bool = False  # ereject (RFC 5429 section 2.1)


@dataclass(frozen=True, slots=True)
class Vacation:
    """A wish to reply. Whether this message may be answered is not yet decided."""

    reason: str
    handle: str  # the script's own, or one made from the arguments (RFC 5230 section 4.2)
    seconds: int  # between two replies with this handle to one sender
    subject: str | None = None
    sender: str | None = None  # :from, which is well formed but may be anybody's
    addresses: tuple[str, ...] = ()
    mime: bool = False  # `reason` is a MIME entity, with its header


Action = Keep | FileInto | Redirect | Discard | Reject | Vacation


@dataclass(frozen=True, slots=True)
class Sighting:
    """What a `duplicate` test asked. Record it with the delivery, not before (RFC 7352 3)."""

    key: str  # a digest in hex, which holds no words of the message
    seconds: int  # for which to remember it
    refresh: bool  # :last, so that the time starts anew even if the key is known


@dataclass(frozen=True, slots=True)
class Outcome:
    """The actions in order, none of them twice, with the implicit keep last if it holds.

    After an error, the implicit keep is the only action and there are no sightings.
    """

    actions: tuple[Action, ...]
    sightings: tuple[Sighting, ...] = ()
    error: RunError | None = None
