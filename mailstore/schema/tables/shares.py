"""Shared mailboxes. `shares` is written by compare-and-set alone."""

from mailstore.schema.table import Table

SHARES = Table(
    name="shares",
    comment="The delegates of each account, with their rights",
    partition="account",
    clustering={"delegate": "text"},
    values={"rights": "text", "created_at": "bigint"},
)

SHARE_INDEX = Table(
    name="share_index",
    comment="The mailboxes that are shared with each account; derived from shares",
    partition="account",
    clustering={"owner": "text"},
    values={},
)
