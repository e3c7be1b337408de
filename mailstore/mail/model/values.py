"""The values that an account's mail is made of.

Those marked `array_like` are stored as MessagePack arrays: a field may be added at the end, with
a default, and nothing else about them may change. Times are whole seconds since 1970.
"""

from enum import StrEnum
from typing import Literal, NamedTuple

from msgspec import Struct

FORMAT = 2  # of an account's rows

# Collections that every account has. Those that people make are numbered from FIRST_OWN.
INBOX, SENT, DRAFTS, ARCHIVE, SPAM, TRASH, ALL, STARRED = range(1, 9)
FIRST_OWN = 16
NO_PARENT = 0
HIDDEN = (SPAM, TRASH)  # mail in these shows in no other collection

# The sets in `members` that are not a collection's.
UNREAD = 0
MERGED = -1  # of threads, not messages: those that were merged into another
DELETED = -2
TIMED = -3  # snoozed or scheduled
# Those below are of UIDs: see `uids.uid_set`.

MAX_MESSAGE_BYTES = 50 << 20
MAX_COLLECTIONS = 10_000
MAX_TAGS = 100  # of one message, and as many plain keywords


class AccountState(NamedTuple):
    """A moment in an account's history."""

    epoch: str
    seq: int

    def __str__(self) -> str:
        return f"{self.epoch}-{self.seq}"


class Head(Struct, frozen=True, kw_only=True):
    """The last commit of an account, and the counters that commits keep."""

    seq: int = 0
    stamp: int = 0
    operation: bytes = b"none"
    epoch: str
    rulers_seq: int = 0  # the last commit that changed a ruler
    recounts: bytes = b""  # how the last few such commits did
    next_message: int = 1
    next_collection: int = FIRST_OWN
    collections: int = 0  # how many of their own people have
    usage: int = 0  # bytes of raw mail, spam and trash included
    removed: bool = False
    format: int = FORMAT
    first_uid_validity: int = 1  # that of the built-in folders
    last_uid_validity: int = 1  # the highest that any folder was given
    filters_revision: int = 0  # until it has had filters
    webhook_events: int = 0  # a bit for each type of event that a webhook wants

    @property
    def state(self) -> AccountState:
        return AccountState(self.epoch, self.seq)


class BodyRef(Struct, frozen=True, array_like=True, gc=False):
    """Where a body is."""

    pack: str
    part: int
    chunks: int

    @property
    def key(self) -> tuple[str, int]:
        return (self.pack, self.part)


class FixedFields(Struct, frozen=True, array_like=True, gc=False):
    """What no user can change about a message. The three texts are folded for sorting."""

    received_at: int
    size: int
    sender: bytes
    recipient: bytes
    subject: bytes
    body: BodyRef
    fingerprint: bytes | None = None  # of imported mail
    crlf_size: int = 0  # with every line ending in CRLF, as IMAP and POP serve it
    version: int = 0  # of the code that made the texts, the summary and the links: see `derived`
    is_checked: bool = False  # its first Authentication-Results is from the operator's mail server
    is_summary_whole: bool = False  # see `summaries.is_whole`


DeliveryStatus = Literal["sent", "pending", "delayed", "held", "cancelled", "failed"]


class Unsent(Struct, frozen=True, array_like=True, gc=False):
    """A recipient that a sent message has not gone out to."""

    email: str
    status: DeliveryStatus
    detail: str | None = None


class Delivery(Struct, frozen=True, array_like=True, gc=False):
    """How far a message that was sent from here has got."""

    recipients: int
    sent: int
    unsent: tuple[Unsent, ...] = ()  # the worst first, and only the first few


class ImportedMarks(Struct, frozen=True, array_like=True, gc=False):
    """The marks that imports have given a message, so that none gives the same one again."""

    tags: tuple[int, ...] = ()
    seen: bool = False
    starred: bool = False
    answered: bool = False
    draft: bool = False
    keywords: tuple[int, ...] = ()


class Timer(Struct, frozen=True, array_like=True, gc=False):
    """What is to happen to a message, unless it leaves its folder first."""

    action: Literal["wake", "send"]
    at: int
    home: int  # the folder that it goes back to if this is cancelled
    task: str = ""  # that sends it, once its time has come
    delegate: str = ""  # the id of the one who scheduled it, unless that was the owner


class MessageState(Struct, frozen=True, array_like=True, gc=False):
    """Where a message is, and how it is marked."""

    folder: int = INBOX
    tags: tuple[int, ...] = ()  # ascending
    seen: bool = False
    starred: bool = False
    answered: bool = False
    thread: int = 0
    entered_seq: int = 0  # the commit since which its folder has listed it
    entered_at: int = 0  # when it was put there
    previous_folder: int = INBOX  # where `restore` takes it
    was_moved: bool = False  # out of the folder that it was added to
    delivery: Delivery | None = None
    imported: ImportedMarks | None = None
    uid: int = 0  # in its folder
    modseq: int = 0  # of the last change to its folder or its flags
    draft: bool = False
    deleted: bool = False  # it waits for an EXPUNGE, and until then only IMAP shows it
    keywords: tuple[int, ...] = ()  # ascending; those that are not tags
    timer: Timer | None = None
    woke_at: int = 0  # when a snooze put it in this folder; lists by date then go by this
    sent_by: str = ""  # the address of the delegate who sent it


class MessageRecord(Struct, frozen=True, gc=False, rename={"fixed": "traits", "state": "filing"}):
    """A row of `headers`. The result of a repeatable write stores it under the columns' names."""

    number: int
    summary: bytes  # the fixed part of its list row, as a JSON object
    fixed: FixedFields
    state: MessageState


class Member(Struct, frozen=True, array_like=True, gc=False, order=True):
    """What a conversation row needs of one message. Members sort oldest first."""

    received_at: int
    number: int
    folder: int
    tags: tuple[int, ...]
    seen: bool
    starred: bool
    has_attachments: bool
    sender: tuple[str | None, str] | None
    deleted: bool = False
    woke_at: int = 0

    @property
    def listed_at(self) -> int:
        return self.woke_at or self.received_at


class Thread(Struct, frozen=True, array_like=True, gc=False):
    """Numbered after the message that began it. Once merged, it is only `merged_into`."""

    number: int
    subject: str = ""
    members: tuple[Member, ...] = ()
    links: tuple[int, ...] = ()  # exactly the rows of `thread_links` that name it
    absorbed: tuple[int, ...] = ()  # exactly the threads that are `merged_into` it
    merged_into: int | None = None


class Kind(StrEnum):
    FOLDER = "folder"
    TAG = "tag"
    SMART = "smart"
    KEYWORD = "keyword"  # a mark that mail apps keep for themselves, such as $Forwarded


class Counts(NamedTuple):
    """The first five are of the mail that is listed, which that flagged as deleted is not."""

    total: int = 0
    unread: int = 0
    threads: int = 0
    unread_threads: int = 0
    size: int = 0
    flagged_deleted: int = 0
    flagged_deleted_unread: int = 0
    crlf_size: int = 0  # of all that a folder holds

    @property
    def listed(self) -> dict[str, int]:
        return dict(zip(self._fields[:5], self, strict=False))


class Collection(Struct, frozen=True):
    number: int
    kind: Kind
    name: str
    parent: int = NO_PARENT
    deleted: bool = False  # gone for its owner, while a task takes the mail out of it
    counts: Counts = Counts()
    # What mail apps call a tag or a keyword, which a rename does not change; or a built-in folder,
    # if they knew it by another name on the server that it came from.
    keyword: str = ""
    # The rest are of folders.
    subscribed: bool = True
    uid_validity: int = 0  # a built-in one has the head's `first_uid_validity`
    uid_next: int = 1
    highest_modseq: int = 1
    sort_order: int = 0  # where a JMAP client lists it among its siblings


BUILT_IN = {
    collection.number: collection
    for collection in (
        Collection(INBOX, Kind.FOLDER, "Inbox"),
        Collection(SENT, Kind.FOLDER, "Sent"),
        Collection(DRAFTS, Kind.FOLDER, "Drafts"),
        Collection(ARCHIVE, Kind.FOLDER, "Archive"),
        Collection(SPAM, Kind.FOLDER, "Spam"),
        Collection(TRASH, Kind.FOLDER, "Trash"),
        Collection(ALL, Kind.SMART, "All"),
        Collection(STARRED, Kind.SMART, "Starred"),
    )
}


class Delta(Struct, frozen=True, array_like=True):
    created: tuple[int, ...] = ()
    updated: tuple[int, ...] = ()
    destroyed: tuple[int, ...] = ()


class FinishedSend(Struct, frozen=True, array_like=True):
    """For how many recipients a send ended in each way. The log holds no addresses."""

    task: str | None  # none if it was scheduled, and went back to Drafts
    copy: str | None  # the id of the message in Sent
    sent: int
    failed: int
    cancelled: int
    scheduled: str | None = None  # the id that the message had while it was scheduled


class ChangeSet(Struct, frozen=True, array_like=True):
    """What a commit, or a run of commits, did."""

    messages: Delta = Delta()
    threads: Delta = Delta()
    collections: Delta = Delta()
    delivered: tuple[int, ...] = ()
    # Of one commit: updated messages as they were.
    earlier_states: tuple[tuple[int, MessageState], ...] = ()
    touched: tuple[tuple[int, int, int], ...] = ()  # of one commit: folder, UID and modseq
    # Of one commit: `messages` as lists see them, if that differs. To them, a message that is
    # flagged as deleted is gone, and its UID, its draft flag and its plain keywords do not exist.
    listed: Delta | None = None
    sends: tuple[FinishedSend, ...] = ()  # of one commit, and only if a webhook wants them
    # The rest are of one commit, as JMAP sees it. First, each message that came, went, or changed
    # its folder, keywords or thread: its number, and its thread before and after, or 0 for none.
    flagged: tuple[tuple[int, int, int], ...] = ()
    folders: Delta = Delta()
    reshapes_folders: bool = False  # more than their counts has changed
    touches_sending: bool = (
        False  # an identity, the vacation reply or a submission may have changed
    )
