"""What the store knows of the large parts that it keeps in an object store."""

from mailstore.schema.table import Table

OBJECT_STORE = Table(
    name="object_store",
    comment="The bucket that keeps large parts of messages, and the id of its marker there",
    partition="name",
    clustering={},
    values={"url": "text", "store_id": "text"},
)

BLOB_GENERATIONS = Table(
    name="blob_generations",
    comment="The generation of each blob that new messages may share",
    partition="digest",
    clustering={},
    values={"generation": "text"},
)

BLOB_HOLDERS = Table(
    name="blob_holders",
    comment="The bodies that need each blob",
    partition="blob_name",
    clustering={"pack": "text", "part": "int"},
    values={"account_id": "text"},
)

BLOB_HOLDS = Table(
    name="blob_holds",
    comment="The blobs that each body needs",
    partition="account",
    clustering={"pack": "text", "part": "int", "blob_name": "text"},
    values={"noted_at": "bigint"},
)

BLOB_REVIEWS = Table(
    name="blob_reviews",
    comment="The bodies with blobs that the sweep has yet to look at",
    partition="account",
    clustering={"reason": "text", "pack": "text", "part": "int"},
    values={"chunks": "int", "since": "bigint"},
)

BLOB_TERMS = Table(
    name="blob_terms",
    comment="How long freed blobs are kept, and whether the object store takes new ones",
    partition="name",
    clustering={},
    values={"setting": "int"},
)

FREED_BLOBS = Table(
    name="freed_blobs",
    comment="The blobs that no body needs, by the day on which they were freed",
    partition="day_and_share",
    clustering={"blob_name": "text"},
    values={},
)

BLOB_TABLES = (
    OBJECT_STORE,
    BLOB_GENERATIONS,
    BLOB_HOLDERS,
    BLOB_HOLDS,
    BLOB_REVIEWS,
    BLOB_TERMS,
    FREED_BLOBS,
)
