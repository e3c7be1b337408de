"""Word between processes that have nothing in common but the store."""

from mailstore.schema.table import Table

ANNOUNCEMENTS = Table(
    name="announcements",
    comment="What each process has lately told the others, by topic and minute; rows expire",
    partition="minute",
    clustering={"made_at": "bigint", "nonce": "bigint"},
    values={"lines": "text"},
)
