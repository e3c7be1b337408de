"""What a source of mail yields, and what a writer of mail takes."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from mailstore.mail.model.keywords import keyword_for
from mailstore.mail.model.values import MAX_MESSAGE_BYTES

# A folder or a tag, by its names from the top down. A built-in goes by its own name: ("Inbox",).
NamePath = tuple[str, ...]

# Tags, each with the keyword by which mail apps know it.
TagKeywords = tuple[tuple[NamePath, str], ...]

TOO_LARGE = f"is larger than the {MAX_MESSAGE_BYTES // 2**20} MiB that a message may have"


@dataclass(frozen=True, slots=True)
class Marks:
    """Where a message is filed and how it is flagged. With no folder, the importer picks one."""

    folder: NamePath = ()
    tags: tuple[NamePath, ...] = ()
    seen: bool = False
    starred: bool = False
    answered: bool = False
    draft: bool = False
    deleted: bool = False
    keywords: tuple[str, ...] = ()  # those that are not tags
    tag_keywords: TagKeywords = field(default=(), compare=False)  # they describe tags, not mail
    sent_by: str = ""  # the address of a delegate; only an export has it

    @property
    def all_keywords(self) -> list[str]:
        """Those of its tags, in order, and then the others."""
        known = dict(self.tag_keywords)
        return [*(known.get(tag) or keyword_for(tag[-1]) for tag in self.tags), *self.keywords]


@dataclass(frozen=True, slots=True)
class Numbering:
    """A folder of the source whose messages have UIDs, as it was when they were listed."""

    path: NamePath  # as in `Marks.folder`
    uid_validity: int
    uid_next: int  # above every UID that is listed
    highest_modseq: int = 0  # if the source tells
    is_folder: bool = True  # unlike Gmail's All Mail, whose UIDs serve only to know mail again


@dataclass(frozen=True, slots=True)
class Found:
    """A message. `received_at` overrules its headers; `file_time` stands in for them."""

    raw: bytes
    marks: Marks
    received_at: int | None = None
    file_time: int | None = None
    numbering: Numbering | None = None
    uid: int = 0  # in `numbering`
    uidl: str = ""  # what POP called it, if that does not follow from its UID
    container: str = ""  # its file or directory. Copies in one stay apart, and those in two merge
    is_labelled: bool = False  # its folder is only a label, and no part of what it is


@dataclass(frozen=True, slots=True)
class Listed:
    """A message whose bytes have not been fetched."""

    uid: int
    marks: Marks
    received_at: int | None = None
    uidl: str = ""


@dataclass(frozen=True, slots=True)
class Collections:
    """Folders and tags that exist even if no message is in them.

    The last two fields say how to make them, and so must come before any mention of them.
    """

    folders: tuple[NamePath, ...] = ()
    tags: tuple[NamePath, ...] = ()
    tag_keywords: TagKeywords = ()
    unsubscribed: tuple[NamePath, ...] = ()


@dataclass(frozen=True, slots=True)
class Choice:
    """A folder or label of the source becomes a built-in folder, unless it lost to another."""

    source: NamePath
    built_in: str
    lost_to: NamePath | None = None


@dataclass(frozen=True, slots=True)
class Skipped:
    """A file, folder or message that could not be read. The two fields make a sentence.

    A source that yields one has not shown all its mail, so a mirror of it deletes nothing.
    """

    name: str
    reason: str


@dataclass(frozen=True, slots=True)
class Notice:
    """Something about a source that its owner should know, and that is no fault."""

    text: str


@dataclass(frozen=True, slots=True)
class Position:
    """How far a source has come, in a unit of its own."""

    done: int
    total: int


@dataclass(frozen=True, slots=True)
class Listing:
    """Some or all of a folder's messages, of which the import fetches those that it lacks.

    It calls `fetch` at most once, with ascending UIDs, before it takes the source's next item.
    That gives each UID with its bytes, and leaves out a message that has gone meanwhile.
    """

    numbering: Numbering
    messages: Sequence[Listed]
    fetch: Callable[[Sequence[int]], Iterable[tuple[int, bytes] | Skipped | Position]]


@dataclass(frozen=True, slots=True)
class FoundScripts:
    """The Sieve scripts that belong with a source."""

    sources: Mapping[str, bytes] = field(default_factory=dict)  # by name
    active: str | None = None
    skipped: tuple[Skipped, ...] = ()


Item = Found | Listing | Numbering | Collections | Choice | Skipped | Notice | Position

# It is called in another process, so it must be picklable. A top-up calls it twice.
Source = Callable[[], Iterable[Item]]
