"""The mailbox. Commits write all but `ledger`, `messages`, `outlines` and `recent_uids`."""

from mailstore.schema.table import Table

HEADS = Table(
    name="heads",
    comment="The last commit of each account",
    partition="account",
    clustering={},
    values={
        "seq": "bigint",
        "stamp": "bigint",
        "operation": "blob",
        "epoch": "text",
        "rulers_seq": "bigint",
        "recounts": "blob",
        "next_message": "int",
        "next_collection": "int",
        "collections": "int",
        "usage": "bigint",
        "removed": "boolean",
        "format": "int",
        "first_uid_validity": "bigint",
        "last_uid_validity": "bigint",
        "filters_revision": "bigint",
        "webhook_events": "int",
        "redo": "blob",
        "applied": "bigint",  # always behind `seq`, which shuts out a server of format 1
        # No compare-and-set writes the last two.
        "finished": "bigint",
        "wanted": "bigint",
    },
)

HEADERS = Table(
    name="headers",
    comment="One row for each message: its list row, its sort keys and where it is filed",
    partition="account",
    clustering={"number": "int"},
    values={"summary": "blob", "traits": "blob", "filing": "blob"},
)

COLLECTION_INDEX = Table(
    name="collection_index",
    comment="The entries of every view, in order",
    partition="account",
    clustering={"view": "int", "generation": "bigint", "sort_key": "blob"},
    values={"present": "boolean"},
)

RULERS = Table(
    name="rulers",
    comment="The segments of every view, with their counts",
    partition="account",
    clustering={"view": "int", "first_key": "blob"},
    values={
        "generation": "bigint",
        "live": "int",
        "dead": "int",
        "later_counts": "blob",
        "later_bounds": "blob",
    },
)

COLLECTIONS = Table(
    name="collections",
    comment="Folders, tags and smart collections, with exact counts",
    partition="account",
    clustering={"number": "int"},
    values={
        "kind": "text",
        "name": "text",
        "parent": "int",
        "deleted": "boolean",
        "total": "int",
        "unread": "int",
        "threads": "int",
        "unread_threads": "int",
        "size": "bigint",
        "flagged_deleted": "int",
        "flagged_deleted_unread": "int",
        "crlf_size": "bigint",
        "keyword": "text",
        "subscribed": "boolean",
        "uid_validity": "bigint",
        "uid_next": "bigint",
        "highest_modseq": "bigint",
        "sort_order": "int",
    },
)

COLLECTION_NAMES = Table(
    name="collection_names",
    comment="Collections by parent and a hash of kind and folded name",
    partition="account",
    clustering={"parent": "int", "name_hash": "blob"},
    values={"number": "int"},
)

MEMBERS = Table(
    name="members",
    comment="Roaring bitmaps of the messages in each collection, and of the unread",
    partition="account",
    clustering={"set_number": "int", "chunk": "int"},
    values={"bitmap": "blob"},
)

UID_INDEX = Table(
    name="uid_index",
    comment="The messages of each folder by UID, with their flags and modseqs, in chunks",
    partition="account",
    clustering={"folder": "int", "chunk": "int"},
    values={"entries": "blob"},
)

SHARED_BODIES = Table(
    name="shared_bodies",
    comment="How many messages name each body that more than one does",
    partition="account",
    clustering={"pack": "text", "part": "int"},
    values={"holders": "int"},
)

SUBSCRIPTIONS = Table(
    name="subscriptions",
    comment="Subscriptions to paths at which there is no folder",
    partition="account",
    clustering={"path": "blob"},
    values={"present": "boolean"},
)

RECENT_UIDS = Table(
    name="recent_uids",
    comment="The first UID of each folder that no IMAP session has been told of",
    partition="account",
    clustering={"folder": "int"},
    values={"uid": "bigint"},
)

THREADS = Table(
    name="threads",
    comment="The members of each thread, or the thread that it was merged into",
    partition="account",
    clustering={"number": "int"},
    values={"thread": "blob"},
)

THREAD_LINKS = Table(
    name="thread_links",
    comment="Threads by a hash of base subject and Message-ID",
    partition="account",
    clustering={"link": "bigint"},
    values={"thread": "int"},
)

CHANGES = Table(
    name="changes",
    comment="What each commit of the last 30 days changed",
    partition="account",
    clustering={"seq": "bigint"},
    values={"operation": "blob", "change": "blob"},
)

RECEIPTS = Table(
    name="receipts",
    comment="The results of writes that must happen once, for a day",
    partition="account",
    clustering={"key_hash": "blob"},
    values={"request_hash": "blob", "seq": "bigint", "result": "blob"},
)

FINGERPRINTS = Table(
    name="fingerprints",
    comment="Imported messages by a hash of folder and bytes",
    partition="account",
    clustering={"fingerprint": "blob"},
    values={"number": "int"},
)

LEDGER = Table(
    name="ledger",
    comment="The partitions that an account has outside its own, noted before they are written",
    partition="account",
    clustering={"kind": "text", "id": "text"},
    values={"noted_at": "bigint"},
)

OUTLINES = Table(
    name="outlines",
    comment="The envelope, list fields and part tree of each body, made again when missing",
    partition="account",
    clustering={"pack": "text", "part": "int"},
    values={"version": "int", "outline": "blob"},
)

MESSAGES = Table(
    name="messages",
    comment="The exact bytes of messages, compressed, in chunks",
    partition="pack",
    clustering={"part": "int", "chunk": "int"},
    values={"data": "blob"},
)
