"""The mailbox. All but `ledger` and `messages` are written by commits alone."""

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
        "next_message": "int",
        "next_collection": "int",
        "collections": "int",
        "usage": "bigint",
        "removed": "boolean",
        "redo": "blob",
        # No compare-and-set writes the last two.
        "applied": "bigint",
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
    values={"generation": "bigint", "live": "int", "dead": "int"},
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

MESSAGES = Table(
    name="messages",
    comment="The exact bytes of messages, compressed, in chunks",
    partition="pack",
    clustering={"part": "int", "chunk": "int"},
    values={"data": "blob"},
)
