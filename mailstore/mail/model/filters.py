"""What an account has asked to be done with the mail that reaches it.

These are stored by the names of their fields, so a new field needs a default.
"""

from msgspec import Struct

from mailstore.mail.model.identities import Identity
from mailstore.mail.model.vacation import Vacation
from mailstore.mail.model.values import MessageState

MAX_BYTES = 1536 << 10  # of all that an account has of these, which one commit must hold


class Script(Struct, frozen=True):
    """In Sieve (RFC 5228)."""

    name: str
    source: str


class Named(Struct, frozen=True):
    """What a name after `in:` or `label:` stood for when a condition was written."""

    name: str
    tag: bool
    collections: tuple[int, ...]


class Rule(Struct, frozen=True, kw_only=True):
    """A condition in the search language, and what is done to mail that meets it."""

    id: str
    name: str = ""
    query: str
    tz: str = "UTC"  # of the dates in `query`
    named: tuple[Named, ...] = ()  # so that `query` outlasts a rename
    enabled: bool = True
    folder: int | None = None
    tags: tuple[int, ...] = ()
    seen: bool = False
    starred: bool = False
    forward_to: tuple[str, ...] = ()
    stop: bool = False  # no later rule is tried on mail that meets this one


class Rsvp(Struct, frozen=True, array_like=True):
    """The answer that was last sent to an invitation."""

    event: bytes  # a digest
    sequence: int  # of the version that was answered
    answer: str


class Filters(Struct, frozen=True, kw_only=True):
    scripts: tuple[Script, ...] = ()
    active: str | None = None  # the name of the script that runs
    rules: tuple[Rule, ...] = ()  # in the order in which they are tried
    blocked: tuple[str, ...] = ()  # addresses, and `@domain` for a whole domain
    vacation: Vacation | None = None
    image_senders: tuple[str, ...] = ()  # the addresses whose remote images load unasked
    rsvps: tuple[Rsvp, ...] = ()  # oldest first
    identities: tuple[Identity, ...] = ()  # those that have settings of their own

    @property
    def vacation_or_default(self) -> Vacation:
        return self.vacation or Vacation()

    def script(self, name: str | None) -> Script | None:
        return next((script for script in self.scripts if script.name == name), None)


class Sorting(Struct, frozen=True):
    """What the rules made of one message."""

    state: MessageState
    forward_to: tuple[str, ...] = ()
    matched: tuple[str, ...] = ()  # the ids of those that it met
